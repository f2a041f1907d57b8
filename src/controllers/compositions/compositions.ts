import type { Controller } from '../../controller-runtime/controller.ts';
import { GROUP } from '../../controller-runtime/crd-schema.ts';
import { ARGO_CD } from '../import/argocd.ts';
import { ENO } from '../import/eno.ts';
import { SYMPHONY } from '../symphonies/definition.ts';
import { DEFINITIONS } from './definitions.ts';
import type { CompositionSettings } from './settings.ts';
import { startCompositions } from './start.ts';

export const COMPOSITIONS_CONTROLLER: Controller<CompositionSettings> = {
  definitions: [...DEFINITIONS, SYMPHONY],
  rights: [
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
  clusterRights: [
    { apiGroups: [GROUP], resources: ['synthesizers'], verbs: ['list', 'watch'] },
    { apiGroups: [GROUP], resources: ['synthesizers/status'], verbs: ['patch'] },
  ],
  converters: [ENO, ARGO_CD],
  start: startCompositions,
};
