import { CLIQUES } from './cliques/cliques.ts';
import type { CliqueSettings } from './cliques/context.ts';
import type { Controller } from './controller.ts';

/** The flags of all controllers together. They are defined in src/cli/define-controller.ts. */
export type ControllerSettings = CliqueSettings;

export const CONTROLLERS: readonly Controller<ControllerSettings>[] = [CLIQUES];
