import { isCliqueSet } from '../../cliques/model/labels.ts';
import { BINDING, namingConstraint, topologyOf } from '../../cliques/model/topology.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';

/** A PodCliqueSet needs the ClusterTopologyBinding that its constraints name. */
export function topologyNeeds(builder: NeedsBuilder): void {
  for (const subject of builder.index.objects.filter(isCliqueSet)) {
    const topology = topologyOf(subject.body);
    if (!topology?.name) continue;
    const at = { object: subject, path: [...namingConstraint(topology)!.path, 'topologyName'] };
    const reason = byKubernetes(`A new set gets no pods until its ${BINDING} exists.`, at);
    const binding = { type: `${BINDING}.${subject.group}`, name: topology.name, namespace: '' };
    builder.refer({ subject, to: 'ready', state: 'exists', ...binding, reason: { ...reason, imposedBy: 'author' } });
  }
}
