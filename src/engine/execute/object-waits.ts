import { isDeepStrictEqual } from 'node:util';
import { watchUntil } from '../../cluster/informer.ts';
import { backoff, isTransient } from '../../cluster/retry.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { sleep } from '../../model/clock.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { beforeReaction, passes, waiting, type Readiness } from '../../readiness/readiness.ts';
import { isTask } from '../../revision/task-runs.ts';
import type { PodFailureDetector, PodMonitor } from '../monitor/pod-failure-detector.ts';
import type { ReadinessCheck } from '../monitor/readiness-checker.ts';
import { ObjectFailure, VANISHED } from '../walk/run-events.ts';
import type { RunContext, WriteResult } from './run-context.ts';
import { deleteStuckPod } from './stuck-pods.ts';

/** The wait for a written object. An object that has been ready once is not checked again in the same run. */
export interface ReadinessWait {
  readonly admitted: Promise<void>;
  /** Resolves once the object is ready or unverified. */
  readonly ready: Promise<Readiness>;
}

export function waitForReady(
  context: RunContext,
  lifecycle: ObjectLifecycle,
  written: WriteResult,
  assess: ReadinessCheck,
  isNewSpec: boolean,
): ReadinessWait {
  const { object } = lifecycle;
  const { observer, requests, readiness, detector, signal, prepared, policy } = context.services;
  const { clock } = requests.clients;
  const since = written.wasUnchanged && context.stateOf(lifecycle).ready ? -Infinity : clock.now();
  let admit = (): void => {};
  const admitted = new Promise<void>((resolve) => (admit = resolve));
  let stopWatching: (() => void) | undefined;
  let cancelRecheck: (() => void) | undefined;
  let monitor: PodMonitor | undefined;
  const stop = (): void => {
    monitor?.end();
    stopWatching?.();
    cancelRecheck?.();
    signal.removeEventListener('abort', stop);
  };
  const judge = (live: LiveObject): Readiness => {
    const age = clock.now() - since;
    const isStatusOld = isNewSpec && isDeepStrictEqual(live.status, written.live.status);
    const verdict = isStatusOld ? beforeReaction(assess(live, age), age) : assess(live, age);
    const unverified = verdict.state === 'unverified' ? verdict.reason : undefined;
    if (context.stateOf(lifecycle).unverified !== unverified) context.record(lifecycle, { unverified });
    return unverified && policy.requireVerified ? waiting(`it is unverified: ${unverified}`) : verdict;
  };

  const ready = new Promise<Readiness>((resolve, reject) => {
    let latest = written.live;
    let missingKey: string | undefined;
    const attend = (by: PodFailureDetector): PodMonitor =>
      by.monitor(object, () => latest, assess, {
        onFailure: reject,
        onStuckPod: (pod) => deleteStuckPod(context, object, pod),
        onMissingKey(reason) {
          missingKey = reason;
          look(latest);
        },
      });
    const look = (live: LiveObject | undefined): boolean => {
      cancelRecheck?.();
      prepared.found.record(object, live);
      if (!live) {
        reject(new ObjectFailure(object, isTask(lifecycle) ? VANISHED : 'something deleted it before it was ready'));
        return true;
      }
      latest = live;
      const verdict = judge(live);
      const { state, reason, recheckIn } = verdict;
      if (passes(verdict) || readiness.hasPods(live)) admit();
      if (passes(verdict)) resolve(verdict);
      else if (state === 'failed' && detector) void (monitor ??= attend(detector)).failure(reason).then(reject);
      else if (state === 'failed') reject(new ObjectFailure(object, reason));
      else context.waiting(object, missingKey ?? reason);
      if (recheckIn !== undefined) cancelRecheck = clock.after(recheckIn, () => look(live));
      return state !== 'waiting';
    };
    if (look(written.live)) return;
    monitor = detector && attend(detector);
    const onChange = (live: LiveObject | undefined): void => void (look(live) && stop());
    stopWatching = observer.watch(object, written.address, written.live, { onChange, onError: reject });
    signal.addEventListener('abort', stop);
  });
  ready.then(stop, stop);
  return { admitted, ready };
}

/** Waits for an object that someone else creates. `waiter` is the object whose readiness check reads it. */
export async function waitForObject(
  context: RunContext,
  waiter: KubeObject,
  subject: KubeObject,
): Promise<WriteResult> {
  const { requests, signal } = context.services;
  for (let misses = 1; ; misses++) {
    const address = await requests.addressOf(subject, 'any', context.about(waiter));
    const found = address && (await requests.get(subject, context.about(waiter)));
    if (!found) context.waiting(waiter, `its readiness check reads ${nameOf(subject)}, which does not exist`);
    const options = { clock: requests.clients.clock, signal, isFatal: (error: unknown) => !isTransient(error) };
    const live =
      found ?? (address && (await watchUntil(requests.clusterOf(subject), address, options, (seen) => seen)));
    if (address && live) return { live, address, wasUnchanged: true, fingerprint: '' };
    await sleep(requests.clients.clock, backoff(misses), signal);
  }
}
