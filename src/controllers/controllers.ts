import type { CliqueSettings } from '../cliques/controller/context.ts';
import { CLIQUES } from '../cliques/controller/controller.ts';
import type { Controller } from '../controller-runtime/controller.ts';
import { COMPOSITIONS_CONTROLLER } from './compositions/compositions.ts';
import type { CompositionSettings } from './compositions/settings.ts';

/** The flags of all controllers together. They are defined in src/cli/options/controller.ts. */
export type ControllerSettings = CliqueSettings & CompositionSettings;

export const CONTROLLERS: readonly Controller<ControllerSettings>[] = [
  // Several resource filters serve one namespace, and must not each make the same pods.
  {
    ...CLIQUES,
    start: async (runtime, settings) => (runtime.shard.filter ? undefined : CLIQUES.start(runtime, settings)),
  },
  COMPOSITIONS_CONTROLLER,
];
