import { backoff, isTransient } from '../../cluster/retry.ts';
import { watchUntil } from '../../cluster/watch-until.ts';
import { sleep } from '../../model/clock.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { RunContext, WriteResult } from './run-context.ts';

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
