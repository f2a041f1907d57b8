import { CONDITIONS, count, definition, list, record, text } from '../../controller-runtime/crd-schema.ts';

export const POD_GANG_GROUP = 'scheduler.grove.io';

const REFERENCE = record({ namespace: text(), name: text() }, { required: ['namespace', 'name'] });
const NODE_LABEL = text({ description: 'The node label of a level of the topology.' });
const topologyConstraint = record({ packConstraint: record({ required: NODE_LABEL, preferred: NODE_LABEL }) });

export const POD_GANG_CRD = definition({
  group: POD_GANG_GROUP,
  kind: 'PodGang',
  description: 'Pods that a scheduler should place together or not at all. A PodCliqueSet makes it.',
  shortNames: ['pg'],
  spec: record(
    {
      podgroups: list(
        record(
          { name: text(), podReferences: list(REFERENCE), minReplicas: count(), topologyConstraint },
          { required: ['name', 'podReferences', 'minReplicas'], description: 'The pods of one PodClique.' },
        ),
      ),
      topologyConstraint,
      topologyConstraintGroupConfigs: list(
        record(
          { name: text(), podGroupNames: list(text()), topologyConstraint },
          { required: ['name', 'podGroupNames'] },
        ),
      ),
      priorityClassName: text(),
      reuseReservationRef: REFERENCE,
    },
    { required: ['podgroups'] },
  ),
  status: record({ phase: text(), conditions: CONDITIONS, placementScore: { type: 'number' } }),
  columns: [{ name: 'Phase', type: 'string', jsonPath: '.status.phase' }],
});
