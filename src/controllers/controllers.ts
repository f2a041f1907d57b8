import type { CliqueSettings } from '../cliques/controller/context.ts';
import { CLIQUES } from '../cliques/controller/controller.ts';
import type { Controller } from '../controller-runtime/controller.ts';
import { GROUP } from '../controller-runtime/crd-schema.ts';
import { COMPOSITION_CRDS } from './api/composition-crds.ts';
import { SYMPHONY_CRD } from './api/symphony-crd.ts';
import { startCompositions } from './compositions/start.ts';
import type { CompositionSettings } from './context/context.ts';
import { ARGO_CD } from './import/argocd.ts';
import { ENO } from './import/eno.ts';

/** The flags of all controllers together. They are defined in src/cli/options/controller.ts. */
export type ControllerSettings = CliqueSettings & CompositionSettings;

const COMPOSITIONS_CONTROLLER: Controller<CompositionSettings> = {
  definitions: [...COMPOSITION_CRDS, SYMPHONY_CRD],
  rules: [
    { apiGroups: [GROUP], resources: ['compositions'], verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'] },
    { apiGroups: [GROUP], resources: ['symphonies'], verbs: ['get', 'list', 'watch', 'patch'] },
    { apiGroups: [GROUP], resources: ['compositions/status', 'symphonies/status'], verbs: ['patch'] },
    { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['get', 'impersonate'] },
    // The ledgers.
    { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'] },
    { apiGroups: [''], resources: ['pods'], verbs: ['list', 'watch', 'create', 'delete'] },
    // A WebSocket opens with a GET, and newer servers ask for `create` as well.
    { apiGroups: [''], resources: ['pods/exec'], verbs: ['get', 'create'] },
  ],
  clusterRules: [
    { apiGroups: [GROUP], resources: ['synthesizers'], verbs: ['list', 'watch'] },
    { apiGroups: [GROUP], resources: ['synthesizers/status'], verbs: ['patch'] },
  ],
  converters: [ENO, ARGO_CD],
  start: startCompositions,
};

export const CONTROLLERS: readonly Controller<ControllerSettings>[] = [
  // Several resource filters serve one namespace, and must not each make the same pods.
  {
    ...CLIQUES,
    start: async (runtime, settings) => (runtime.shard.filter ? undefined : CLIQUES.start(runtime, settings)),
  },
  COMPOSITIONS_CONTROLLER,
];
