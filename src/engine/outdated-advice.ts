import { keyOf, typeOf, type Identity, type KubeObject } from '../model/object.ts';
import type { Clients } from './clients/clients.ts';
import { bestEffort } from './clients/deadline.ts';
import { Requests } from './clients/requests.ts';
import type { Holdup } from './explain-unfinished.ts';
import { logTailOf } from './monitor/log-tail.ts';
import { PODS } from './monitor/pod-watch.ts';
import type { RunOutcome } from './run.ts';

const READ_TIMEOUT = 5000;

/** Quotes the logs that the advice says to read, while their pods are still there. */
export async function withAdvisedLogs(clients: Clients, outcome: RunOutcome): Promise<RunOutcome> {
  const { prepared, explanation } = outcome;
  if (!explanation) return outcome;
  const requests = new Requests(clients);
  const holdups = explanation.holdups.map(async (holdup): Promise<Holdup> => {
    const repair = holdup.diagnosis?.repairs.find(({ about, kubectl }) => isPod(about) && kubectl?.[0] === 'logs');
    if (holdup.log || !repair) return holdup;
    const address = { type: PODS, ...repair.about! };
    const pod = await bestEffort(clients.clock, READ_TIMEOUT, requests.clusterOf(holdup.object).get(address));
    return { ...holdup, log: pod && (await logTailOf(requests, prepared, holdup.object, pod)) };
  });
  return { ...outcome, explanation: { ...explanation, holdups: await Promise.all(holdups) } };
}

/**
 * Drops the advice to look at an object or a pod that is gone, or going: that of a hook which its policy has deleted,
 * and that of whatever the rollback has deleted or written.
 */
export function withoutOutdatedAdvice(outcome: RunOutcome, rollback?: RunOutcome): RunOutcome {
  const { explanation } = outcome;
  if (!explanation) return outcome;
  const keysOf = (objects: Iterable<KubeObject> = []): Set<string> => new Set([...objects].map(({ key }) => key));
  const removed = keysOf([...outcome.removed, ...(rollback?.removed ?? [])]);
  const written = keysOf(rollback?.written);
  const holdups = explanation.holdups.map((holdup): Holdup => {
    const { object, diagnosis } = holdup;
    if (!diagnosis) return holdup;
    const lostPods = removed.has(object.key) || written.has(object.key);
    const isGone = (about: Identity): boolean =>
      removed.has(keyOf({ ...about, cluster: object.cluster })) || (lostPods && isPod(about));
    const repairs = diagnosis.repairs.filter(({ about }) => !about || !isGone(about));
    return { ...holdup, diagnosis: { ...diagnosis, repairs } };
  });
  return { ...outcome, explanation: { ...explanation, holdups } };
}

function isPod(object: Identity | undefined): boolean {
  return object !== undefined && typeOf(object) === 'Pod';
}
