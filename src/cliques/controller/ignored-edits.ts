// Events for the parts of a spec that have no effect. Grove ignores them too, and its manifests must keep working.
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, numberAt } from '../../model/json.ts';
import { ignoredResizeText, resizedTemplates } from '../model/ignored-edits.ts';
import { EXPLICIT, templateOf } from '../model/template.ts';
import type { CliqueContext } from './context.ts';

/** `before` is absent for a new set, and for one that may have been edited while no controller ran. */
export function warnOfIgnoredEdits(context: CliqueContext, before: LiveObject | undefined, set: LiveObject): void {
  const { caches, runtime } = context;
  const seen = before?.metadata.generation ?? numberAt(set, 'status', 'observedGeneration');
  if (seen === set.metadata.generation) return;
  const { startupType, cliques, groups } = templateOf(set);
  if (startupType !== EXPLICIT && cliques.some(({ path }) => listAt(set, ...path, 'spec', 'startsAfter').length > 0)) {
    const message = `startsAfter has no effect unless cliqueStartupType is ${EXPLICIT}`;
    runtime.events.record(set, 'Warning', 'StartsAfterIgnored', message);
  }

  const edited = before ? resizedTemplates(before, set) : [...cliques, ...groups].filter((one) => !one.autoscaling);
  if (edited.length === 0) return;
  const unlike = caches
    .presentIndices(set)
    .map((index) => caches.replica(set, index))
    .flatMap((replica) => [...replica.cliques, ...replica.groups])
    .filter(({ object, template }) => object && numberAt(object, 'spec', 'replicas') !== template.replicas);
  for (const subject of edited.filter((one) => unlike.some(({ template }) => template === one)))
    runtime.events.record(set, 'Warning', 'ReplicasIgnored', ignoredResizeText(set, subject));
}
