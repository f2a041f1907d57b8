import { hasStatus, type Address } from '../../cluster/port.ts';
import { keepMarkOf, type Cause } from '../../deployers/own/keep-marks.ts';
import { finalizerReleaseOf } from '../../deployers/own/release-marks.ts';
import { stands, type Life } from '../../deployers/plan/life.ts';
import { formatDuration } from '../../model/duration.ts';
import { listAt, textAt } from '../../model/json.ts';
import type { LiveObject } from '../../model/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import { makesPods } from '../../model/workload.ts';
import { isCustom } from '../../needs/catalog.ts';
import { Failure } from '../events.ts';
import { bearsMark } from '../marks.ts';
import { isHolder, strangersIn } from './contents.ts';
import type { Scene } from './scene.ts';

const STRANGERS_NAMED = 5;

export type Deletion =
  | { readonly result: 'absent' | 'foreign' | 'deleted' }
  | { readonly result: 'kept'; readonly why: string }
  | { readonly result: 'lingering'; readonly address: Address; readonly live: LiveObject };

/** Deletes objects, and only ever the very one that it has just seen to be the stack's. */
export class Remover {
  readonly #scene: Scene;
  readonly #cause: Cause;

  constructor(scene: Scene) {
    this.#scene = scene;
    this.#cause = scene.tools.prepared.operation === 'delete' ? 'teardown' : 'prune';
  }

  /** `lastAct` runs when nothing but the request itself is left. */
  async begin(life: Life, lastAct?: () => Promise<void>): Promise<Deletion> {
    const { object } = life;
    const { requests, prepared } = this.#scene.tools;
    const { found, id } = prepared;
    for (;;) {
      if (!found.has(object.key)) found.set(object.key, await requests.get(object, this.#scene.about(object)));
      const live = found.get(object.key);
      const address = live && (await requests.addressOf(object, 'any', this.#scene.about(object)));
      if (!live || !address) return { result: 'absent' };
      if (!bearsMark(live, id)) return { result: 'foreign' };
      const mark = stands(life) && !live.metadata.deletionTimestamp && keepMarkOf(live.metadata, this.#cause);
      if (mark) return { result: 'kept', why: `it is marked ${mark}` };
      try {
        const lingering = await this.#delete(object, address, live, lastAct);
        return lingering ? { result: 'lingering', address, live: lingering } : { result: 'deleted' };
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
        found.delete(object.key);
      }
    }
  }

  /** Clears an object's place for its successor. A conflict means that the caller must look again. */
  async makeWayFor({ object }: Life, address: Address, live: LiveObject): Promise<undefined> {
    const lingering = await this.#delete(object, address, live);
    this.#scene.report('deleting', object, 'to be made again');
    if (lingering) await this.awaitGone(object, address, lingering);
    return undefined;
  }

  awaitGone(object: KubeObject, address: Address, lingering: LiveObject): Promise<void> {
    const scene = this.#scene;
    const { observer, prepared, requests, signal } = scene.tools;
    const { clock } = requests.site;
    scene.waiting(object, whatHolds(lingering));
    return new Promise((resolve, reject) => {
      const release = finalizerReleaseOf(object);
      // The timestamp is cut to whole seconds.
      const waited = Math.max(clock.now() - Date.parse(lingering.metadata.deletionTimestamp ?? '') - 1000, 0) || 0;
      const releaseNow = (): void => void this.#release(object, address, lingering.metadata.uid).catch(reject);
      const cancel = release && clock.after(release.after - waited, releaseNow);
      if (cancel) signal.addEventListener('abort', cancel);
      const stop = observer.watch(object, address, lingering, {
        onError: reject,
        onChange(live) {
          if (live) return scene.waiting(object, whatHolds(live));
          stop();
          cancel?.();
          prepared.found.set(object.key, undefined);
          resolve();
        },
      });
    });
  }

  async #delete(
    object: KubeObject,
    address: Address,
    live: LiveObject,
    lastAct?: () => Promise<void>,
  ): Promise<LiveObject | undefined> {
    const { requests, prepared, licence } = this.#scene.tools;
    if (live.metadata.deletionTimestamp) return live;
    if (isHolder(object) && !licence.force) await this.#refuseIfOccupied(object);
    await lastAct?.();
    const { uid, resourceVersion } = live.metadata;
    // A workload counts as gone only when its pods are, so that what they use outlasts them.
    const propagation =
      makesPods(object.type) && object.type !== 'Pod' && !isCustom(object) ? 'Foreground' : 'Background';
    const lingering = await requests.send(
      ({ cluster }) => cluster.delete(address, { uid, resourceVersion, propagation }),
      this.#scene.about(object),
    );
    prepared.found.set(object.key, lingering);
    return lingering;
  }

  async #refuseIfOccupied(holder: KubeObject): Promise<void> {
    const strangers = await strangersIn(this.#scene, holder, this.#cause);
    if (strangers.length === 0) return;
    const more = strangers.length > STRANGERS_NAMED ? ` and ${strangers.length - STRANGERS_NAMED} more` : '';
    const message =
      `it holds what is not this stack's to delete: ${strangers.slice(0, STRANGERS_NAMED).join(', ')}${more}. ` +
      'Pass --force to delete it with them, or annotate it with tideway.dev/keep=true.';
    throw new Failure(holder, message, { isLocal: true });
  }

  async #release(object: KubeObject, address: Address, uid: string): Promise<void> {
    const { requests } = this.#scene.tools;
    const { names, after } = finalizerReleaseOf(object)!;
    for (;;) {
      const live = await requests.get(object);
      const { finalizers = [], resourceVersion } = live?.metadata ?? {};
      const released = live?.metadata.uid === uid ? finalizers.filter((name) => names.includes(name)) : [];
      if (released.length === 0) return;
      const metadata = { resourceVersion, finalizers: finalizers.filter((name) => !names.includes(name)) };
      try {
        // Said first, since the object may be gone, and the run over, before the answer arrives.
        this.#scene.report('released', object, `removing ${released.join(', ')} after ${formatDuration(after)}`);
        return void (await requests.send(({ cluster }) => cluster.patch(address, { metadata }), { about: object }));
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
    }
  }
}

export function whatHolds(live: LiveObject): string {
  const { finalizers = [] } = live.metadata;
  const others = finalizers.filter((name) => name !== 'foregroundDeletion');
  if (others.length > 0) return `it is held by ${others.length > 1 ? 'finalizers' : 'finalizer'} ${others.join(', ')}`;
  if (finalizers.length > 0) return 'its pods have yet to stop';
  const conditions = live.kind === 'Namespace' ? listAt(live, 'status', 'conditions') : [];
  const trouble = conditions.find((condition) => textAt(condition, 'status') === 'True');
  return textAt(trouble, 'message') ?? 'it is terminating';
}
