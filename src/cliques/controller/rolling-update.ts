import type { Informer } from '../../cluster/informer.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { recordAt } from '../../model/json.ts';
import { dueSteps } from '../model/gates.ts';
import { LABELS } from '../model/labels.ts';
import type { Replica } from '../model/replica.ts';
import {
  isOutdated,
  nextToReplace,
  replacedMembers,
  takesUpdates,
  updateSteps,
  type Rollout,
} from '../model/rollout.ts';
import type { CliqueContext } from './context.ts';
import { recreate } from './stop-cliques.ts';

export async function stepRollingUpdate(context: CliqueContext, replica: Replica): Promise<void> {
  if (!replica.template.isRolling || !takesUpdates(replica)) return;
  const { caches, writer } = context;
  const steps = updateSteps(replica);
  const due = dueSteps(steps);
  for (const step of steps) {
    if ('pods' in step) {
      const { object, revision } = step.pods;
      // Until the PodClique has the new template, a replacement would be as old as what it replaces.
      if (object?.metadata.labels?.[LABELS.hash] !== revision.podTemplateHash) continue;
      const pods = await selectForReplacement(context, caches.cliques.informer, step.pods, due.has(step));
      await writer.each(pods, (pod) => writer.remove(caches.pods, pod.object, { anyVersion: pod.isReady }));
    } else {
      const replicas = await selectForReplacement(context, caches.groups.informer, step.groupReplicas, due.has(step));
      await recreate(context, replicas.flat(), isOutdated, 'Updated');
    }
  }
}

/**
 * Returns what to replace now. Unavailable members go at once, since they serve nothing and may block their gang. An
 * available member is first recorded in the status, so that a restart cannot take down a second one.
 */
async function selectForReplacement<Part>(
  context: CliqueContext,
  informer: Informer,
  rollout: Rollout<Part>,
  isDue: boolean,
): Promise<Part[]> {
  const { object, members, progress, revision, selection } = rollout;
  const unavailable = members.filter((member) => member.isOutdated && !member.isAvailable);
  if (unavailable.length > 0) return unavailable.map(({ part }) => part);
  const next = isDue ? nextToReplace(rollout) : undefined;
  if (!next || !object) return [];
  const isUnderWay = progress !== undefined && !progress.updateEndedAt;
  const updateProgress = {
    ...(isUnderWay ? progress : { ...revision, updateStartedAt: formatTimestamp(context.runtime.clock.now()) }),
    [selection]: { current: next.id, completed: isUnderWay ? replacedMembers(rollout) : [] },
  };
  await context.writer.status(informer, object, { ...recordAt(object, 'status'), updateProgress });
  return [next.part];
}
