import { hasStatus, type Address } from '../../cluster/port.ts';
import { backoff, retryOnConflict } from '../../cluster/retry.ts';
import { finalizerReleaseOf } from '../../deployers/tideway/annotations.ts';
import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { sleep } from '../../model/clock.ts';
import { formatDuration } from '../../model/duration.ts';
import { failsOpen } from '../../model/eno/annotations.ts';
import { listAt, textAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { makesPods } from '../../model/workload.ts';
import { mayBecomeKnown, type DeletionCause } from '../../revision/deletion-policy.ts';
import { isOwnedByStack, isRunOfHook } from '../../revision/ownership.ts';
import { mayBeStored } from '../clients/find-crd.ts';
import { BRIEF_ATTEMPTS } from '../clients/requests.ts';
import type { CheckedDeletion } from '../deletion/deletion-checker.ts';
import { ObjectFailure, type RunEvent } from '../walk/run-events.ts';
import {
  causeOf,
  objectionToRecreating,
  refuseUnlessApproved,
  validateSuccessor,
  type Replacement,
} from '../write/recreation.ts';
import type { RunContext } from './run-context.ts';

export type DeleteResult =
  | { readonly result: 'absent' | 'foreign' | 'deleted' }
  | { readonly result: 'kept'; readonly why: string; readonly code?: RunEvent['code'] }
  | { readonly result: 'lingering'; readonly address: Address; readonly live: LiveObject };

/**
 * Deletes objects. Each request has the UID and resource version of the object that was just checked as preconditions.
 */
export class Deleter {
  readonly #context: RunContext;

  constructor(context: RunContext) {
    this.#context = context;
  }

  /** Checks the deletion and sends it. `beforeRequest` runs after all checks, right before the request. */
  begin(lifecycle: ObjectLifecycle, beforeRequest?: () => Promise<void>): Promise<DeleteResult> {
    const { object } = lifecycle;
    const { requests, prepared } = this.#context.services;
    const { found, id, operation } = prepared;
    const isDue = operation === 'delete' || this.#context.entryOf(lifecycle).tombstone;
    const cause = !isPreexisting(lifecycle) || !isDue ? 'hook' : operation === 'delete' ? 'teardown' : 'prune';
    return retryOnConflict(requests.clients.clock, async (isRetry): Promise<DeleteResult> => {
      if (isRetry) found.forget(object);
      const { live, address } = await this.#find(object);
      if (!live || !address) return { result: 'absent' };
      if (!isOwnedByStack(live, id)) return { result: 'foreign' };
      if (lifecycle.hook && !isRunOfHook(live)) return { result: 'absent' };
      if (live.metadata.deletionTimestamp) return { result: 'lingering', address, live };
      const { decision, objection } = await this.check(object, cause, live);
      // A hook that cannot be cleaned up has still succeeded, so it does not fail the run.
      if (objection && (decision.verdict === 'keep' || cause === 'hook')) return { result: 'kept', why: objection };
      if (objection) throw new ObjectFailure(object, objection, { isLocal: true });
      await beforeRequest?.();
      const lingering = await this.#delete(object, address, live);
      return lingering ? { result: 'lingering', address, live: lingering } : { result: 'deleted' };
    });
  }

  /**
   * Deletes an object so that it can be created again, and waits until it is gone. On a conflict the caller must read
   * again.
   */
  async deleteForRecreation(replacement: Replacement): Promise<undefined> {
    const { lifecycle, address, live, refusal } = replacement;
    const { object } = lifecycle;
    const { requests, prepared } = this.#context.services;
    if (!live.metadata.deletionTimestamp) {
      const objection = refusal ? objectionToRecreating(lifecycle, live, prepared, refusal) : undefined;
      if (objection) throw new ObjectFailure(object, objection, { cause: refusal });
      await validateSuccessor(requests, lifecycle, address, replacement);
      refuseUnlessApproved(replacement, await this.check(object, causeOf(lifecycle), live));
    }
    const lingering = live.metadata.deletionTimestamp ? live : await this.#delete(object, address, live);
    this.#context.report('deleting', object, 'to be made again');
    if (lingering) await this.awaitGone(object, address, lingering);
    return undefined;
  }

  /** Throws if changing `live` to `after` would scale a StatefulSet down and delete claims that must stay. */
  async approveUpdate(object: KubeObject, live: LiveObject, after: JsonObject, about = object): Promise<void> {
    const { requests, prepared } = this.#context.services;
    const { objection } = await prepared.deletions.checker.checkUpdate(requests, object, live, after);
    if (objection) throw new ObjectFailure(about, objection);
  }

  /**
   * Decides on a deletion from the cluster's present state. It waits while the server cannot list the object's
   * dependents.
   */
  async check(object: KubeObject, cause: DeletionCause, live: LiveObject, about = object): Promise<CheckedDeletion> {
    const { requests, prepared, signal } = this.#context.services;
    const { checker } = prepared.deletions;
    for (let failures = 1; ; failures++) {
      const checked = await checker.check(requests, object, cause, live);
      if (!mayBecomeKnown(checked.decision) || failsOpen(about)) return checked;
      this.#context.waiting(about, checked.objection!);
      await sleep(requests.clients.clock, backoff(failures), signal);
      checker.forgetListings();
    }
  }

  awaitGone(object: KubeObject, address: Address, lingering: LiveObject): Promise<void> {
    const context = this.#context;
    const { observer, prepared, requests, signal } = context.services;
    const { clock } = requests.clients;
    context.waiting(object, terminatingReason(lingering));
    return new Promise((resolve, reject) => {
      // The walk may have ended during the deletion, and nothing would then cancel the timer.
      signal.throwIfAborted();
      const release = finalizerReleaseOf(object);
      // The timestamp is cut to whole seconds.
      const waited = Math.max(clock.now() - Date.parse(lingering.metadata.deletionTimestamp ?? '') - 1000, 0) || 0;
      const releaseNow = (): void => void this.#release(object, address, lingering.metadata.uid).catch(reject);
      const cancel = release && clock.after(release.after - waited, releaseNow);
      if (cancel) signal.addEventListener('abort', cancel);
      const stop = observer.watch(object, address, lingering, {
        // Only a Namespace says in its status what holds it.
        metadataOnly: object.type !== 'Namespace',
        onError: reject,
        onChange(live) {
          if (live) return context.waiting(object, terminatingReason(live));
          stop();
          cancel?.();
          prepared.found.record(object, undefined);
          resolve();
        },
      });
    });
  }

  /** Reads the object. If its kind is not served, it counts as absent only if the CRD is gone too. */
  async #find(object: KubeObject): Promise<{ live?: LiveObject; address?: Address }> {
    const context = this.#context;
    const { requests, prepared, signal } = context.services;
    const { found } = prepared;
    if (found.has(object.key) && !found.get(object.key)) return {};
    for (let misses = 1; ; misses++) {
      const address = await requests.addressOf(object, 'any', context.about(object));
      if (address) await found.lookUp(requests, object, context.about(object));
      if (address || !(await mayBeStored(requests, object))) return { address, live: found.get(object.key) };
      // Discovery may only be lagging behind the CRD.
      const reason = `its CRD serves no version of ${object.kind}, so whether it exists is unknown`;
      if (misses >= BRIEF_ATTEMPTS) throw new ObjectFailure(object, reason, { isLocal: true });
      await sleep(requests.clients.clock, backoff(misses), signal);
    }
  }

  async #delete(object: KubeObject, address: Address, live: LiveObject): Promise<LiveObject | undefined> {
    const { requests, prepared } = this.#context.services;
    const { uid, resourceVersion } = live.metadata;
    const propagation = propagationOf(object);
    const sending = this.#context.about(object);
    const lingering = await requests.send(
      (cluster) => cluster.delete(address, { uid, resourceVersion, propagation, onWarning: sending.onWarning }),
      sending,
    );
    prepared.found.record(object, lingering);
    return lingering;
  }

  async #release(object: KubeObject, address: Address, uid: string): Promise<void> {
    const { requests } = this.#context.services;
    const { names, after } = finalizerReleaseOf(object)!;
    const attempt = async (): Promise<void> => {
      const live = await requests.get(object);
      const { finalizers = [], resourceVersion } = live?.metadata ?? {};
      const released = live?.metadata.uid === uid ? finalizers.filter((name) => names.includes(name)) : [];
      if (released.length === 0) return;
      const metadata = { resourceVersion, finalizers: finalizers.filter((name) => !names.includes(name)) };
      // This is reported first, because the object may be gone and the run over before the response arrives.
      this.#context.report('released', object, `removing ${released.join(', ')} after ${formatDuration(after)}`);
      await requests.send((cluster) => cluster.patch(address, { metadata }), { about: object });
    };
    return retryOnConflict(requests.clients.clock, attempt, (error) => hasStatus(error, 404, 409));
  }
}

/** A workload counts as gone only when its pods are, so that what they use is deleted after them. */
export function propagationOf(object: KubeObject): 'Foreground' | 'Background' {
  return makesPods(object.type) && object.type !== 'Pod' && !isCustom(object) ? 'Foreground' : 'Background';
}

export function terminatingReason(live: LiveObject): string {
  const { finalizers = [] } = live.metadata;
  const others = finalizers.filter((name) => name !== 'foregroundDeletion');
  if (others.length > 0) return `it is held by ${others.length > 1 ? 'finalizers' : 'finalizer'} ${others.join(', ')}`;
  if (finalizers.length > 0) return 'its pods have yet to stop';
  const conditions = live.kind === 'Namespace' ? listAt(live, 'status', 'conditions') : [];
  const trouble = conditions.find((condition) => textAt(condition, 'status') === 'True');
  return textAt(trouble, 'message') ?? 'it is terminating';
}
