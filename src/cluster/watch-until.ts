import type { LiveObject } from '../kube/live-object.ts';
import type { Clock } from '../model/clock.ts';
import { Informer } from './informer.ts';
import type { Address, Cluster } from './port.ts';

/**
 * Watches one object until `check` returns a value for it, or for its absence. Rejects if `check` throws, if the watch
 * meets an error that `isFatal`, or if the signal aborts.
 */
export function watchUntil<T>(
  cluster: Cluster,
  { type, namespace, name }: Address,
  { clock, signal, isFatal }: { clock: Clock; signal: AbortSignal; isFatal: (error: unknown) => boolean },
  check: (live: LiveObject | undefined) => T | undefined,
): Promise<T> {
  const done = new AbortController();
  const scope = type.namespaced ? namespace : '';
  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason as Error), { signal: done.signal });
    const informer = new Informer(type);
    informer.subscribe(scope, name, () => {
      try {
        const value = check(informer.get(scope, name));
        if (value !== undefined) resolve(value);
      } catch (error) {
        reject(error instanceof Error ? error : new Error(String(error)));
      }
    });
    const collection = { type, namespace: scope || undefined, fields: { 'metadata.name': name } };
    const onError = (error: unknown): unknown => isFatal(error) && error instanceof Error && reject(error);
    void informer.start(cluster, collection, { clock, signal: done.signal, onError });
  }).finally(() => done.abort());
}
