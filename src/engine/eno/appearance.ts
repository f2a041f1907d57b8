import { follow } from '../../cluster/follow.ts';
import type { Address } from '../../cluster/port.ts';
import { backoff, isTransient } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { sleep } from '../../model/clock.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Scene } from '../act/scene.ts';
import type { Written } from '../act/writer.ts';

/** Waits for an object that someone else is to make. `waiter` has a readiness check that reads it. */
export async function appearanceOf(scene: Scene, waiter: KubeObject, subject: KubeObject): Promise<Written> {
  const { requests, signal } = scene.tools;
  for (let misses = 1; ; misses++) {
    const address = await requests.addressOf(subject, 'any', scene.about(waiter));
    const found = address && (await requests.get(subject, scene.about(waiter)));
    if (!found) scene.waiting(waiter, `its readiness check reads ${nameOf(subject)}, which does not exist`);
    const live = found ?? (address && (await firstSightOf(scene, subject, address)));
    if (address && live) return { live, address, wasUnchanged: true, fingerprint: '' };
    await sleep(requests.site.clock, backoff(misses), signal);
  }
}

function firstSightOf(scene: Scene, about: KubeObject, { type, namespace, name }: Address): Promise<LiveObject> {
  const { requests, signal } = scene.tools;
  const over = new AbortController();
  const collection = { type, namespace: namespace || undefined, fields: { 'metadata.name': name } };
  return new Promise<LiveObject>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason as Error), { signal: over.signal });
    const follower = {
      onList: ([live]: readonly LiveObject[]) => live && resolve(live),
      onChange: (_: string, live: LiveObject) => resolve(live),
      onError: (error: Error) => void (isTransient(error) || reject(error)),
    };
    void follow(requests.clusterOf(about), collection, follower, { clock: requests.site.clock, signal: over.signal });
  }).finally(() => over.abort());
}
