import type { Controller } from '../../controller-runtime/controller.ts';
import { GROUP } from '../../controller-runtime/crd-schema.ts';
import type { CliqueSettings } from './context.ts';
import { startCliques } from './controller.ts';
import { DEFINITIONS } from './crds.ts';
import { GROVE } from './import-grove.ts';
import { POD_GROUP_TYPES } from './pod-groups.ts';

const OWN = ['get', 'list', 'watch', 'create', 'patch', 'delete'];

export const CLIQUES: Controller<CliqueSettings> = {
  definitions: DEFINITIONS,
  rights: [
    { apiGroups: [GROUP], resources: ['podcliquesets'], verbs: ['list', 'watch', 'patch'] },
    { apiGroups: [GROUP], resources: ['podcliques', 'podcliquescalinggroups'], verbs: OWN },
    {
      apiGroups: [GROUP],
      resources: ['podcliquesets/status', 'podcliques/status', 'podcliquescalinggroups/status'],
      verbs: ['patch'],
    },
    // Some clusters ask for this of whoever sets blockOwnerDeletion.
    { apiGroups: [GROUP], resources: ['podcliquesets/finalizers', 'podcliques/finalizers'], verbs: ['update'] },
    { apiGroups: [''], resources: ['pods', 'services'], verbs: OWN },
    { apiGroups: [''], resources: ['resourcequotas'], verbs: ['list', 'watch'] },
    { apiGroups: ['autoscaling'], resources: ['horizontalpodautoscalers'], verbs: OWN },
    { apiGroups: Object.values(POD_GROUP_TYPES).map(({ group }) => group), resources: ['podgroups'], verbs: OWN },
  ],
  converters: [GROVE],
  start: startCliques,
};
