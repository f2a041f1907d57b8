import { groupBy } from '../model/collections.ts';
import type { Need } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { workloadOf } from '../model/workload.ts';
import type { NeedsBuilder } from './builder/needs-builder.ts';
import type { Operators } from './kubernetes/operators.ts';

/**
 * If A needs B to keep working until A is gone, A also needs what B works with. This adds those needs: a workload's
 * ServiceAccount and RBAC, and any need that a rule marks as `lasting`.
 */
export function addTransitiveNeeds(builder: NeedsBuilder, operators: Operators, stated: readonly Need[]): void {
  const lasting = groupBy(
    stated.filter((need) => need.lasting),
    (need) => need.subject,
  );
  for (const need of stated) {
    if (need.to !== 'delete' || need.state === 'gone') continue;
    const { subject, targets, count, reason } = need;
    const through = (via: readonly KubeObject[], because: string): Need['reason'] => ({
      ...reason,
      because: `${reason.because} ${because}`,
      objects: [subject, ...via],
    });

    const each = count === targets.length ? targets.map((target) => [target]) : [targets];
    for (const group of each) {
      const workloads = group.flatMap((target) => workloadOf(target) ?? []);
      if (workloads.length < group.length) continue;
      for (const condition of operators.credentialsFor(workloads, subject)) {
        const because = `${nameOf(group[0]!)} works only while its account and RBAC last.`;
        builder.need({ subject, to: 'delete', ...condition, reason: through(group, because) });
      }
    }

    const working = new Set(need.state === 'ready' && count === targets.length ? targets : []);
    for (const target of working) {
      for (const further of lasting.get(target) ?? []) {
        if (further.targets.includes(subject)) continue;
        builder.need({
          ...further,
          subject,
          to: 'delete',
          lasting: false,
          reason: through([target], further.reason.because),
        });
        if (further.state === 'ready' && further.count === further.targets.length) {
          for (const next of further.targets) working.add(next);
        }
      }
    }
  }
}
