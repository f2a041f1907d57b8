import type { Address } from '../../cluster/port.ts';
import { backoff } from '../../cluster/retry.ts';
import { hasPolicy } from '../../deployers/own/hook-marks.ts';
import type { Life } from '../../deployers/plan/life.ts';
import { sleep } from '../../model/clock.ts';
import { failsOpen } from '../../model/eno/annotations.ts';
import type { LiveObject } from '../../model/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import { Failure } from '../events.ts';
import { bearsMark, fingerprintOf, HOOK_RUN } from '../marks.ts';
import { Ownership } from '../prepare/ownership.ts';
import { BRIEF_ATTEMPTS } from '../requests.ts';
import { bodyDigestOf } from '../revision.ts';
import { formerManagersOf } from '../takeover/former-managers.ts';
import { addresseeOf, bodyOf, type Addressee } from './body.ts';
import { autoscaledAmong } from './conflicts.ts';
import { deferring } from './deference.ts';
import { migrateManagers } from './migrate-managers.ts';
import { endOf, objectionToRecreating } from './recreation.ts';
import type { Remover } from './remover.ts';
import { isOfRevision, isTask, withRun } from './runs.ts';
import type { Scene } from './scene.ts';
import { isImmutableChange, isOvertaken, sendBody } from './send-body.ts';

/** An object that is replaced this often between a read and a write has another writer. */
const MOST_ROUNDS = 20;

export const VANISHED = 'it vanished before its result was seen, so whether it succeeded is unknown';

export interface Written {
  readonly live: LiveObject;
  readonly address: Address;
  /** It was as declared, and no write was sent. */
  readonly wasUnchanged: boolean;
  /** For the ledger, where it is not that of a plain apply of the manifest. */
  readonly fingerprint?: string;
}

/** What to write in place of the manifest. It was worked out from the live object, so a conflict is the caller's. */
export interface Variant {
  readonly declared: KubeObject;
  /** The only resource version that may be written over. */
  readonly version?: string;
  readonly force: boolean;
}

/** Brings one object to its manifest. */
export class Writer {
  readonly #scene: Scene;
  readonly #remover: Remover;
  readonly #addressee: Addressee;
  readonly #ownership: Ownership;
  readonly #isAutoscaled: (object: KubeObject) => boolean;

  constructor(scene: Scene, remover: Remover) {
    const { prepared, requests, licence } = scene.tools;
    const declared = prepared.revision.entries.filter(({ tombstone }) => !tombstone).map(({ object }) => object);
    this.#scene = scene;
    this.#remover = remover;
    this.#addressee = addresseeOf(prepared.id);
    this.#ownership = new Ownership(requests, prepared.id, licence.adopt ?? false);
    this.#isAutoscaled = autoscaledAmong(declared);
  }

  /** Gives `undefined` where there is nothing to write or wait for: a run that is done, or a Namespace that is there. */
  async write(life: Life, run: string | undefined, variant?: Variant): Promise<Written | undefined> {
    const scene = this.#scene;
    const { object } = life;
    const { found } = scene.tools.prepared;
    const progress = run === undefined ? undefined : scene.stateOf(life).runs?.[run];
    if (progress === 'done' && life.hook) return undefined;
    const address = await this.#served(object);
    if (isTask(life)) await scene.tools.observer.attend(object, address);

    for (let round = 1; ; round++) {
      if (!found.has(object.key)) found.set(object.key, await scene.tools.requests.get(object, scene.about(object)));
      const seen = found.get(object.key);
      if (seen ? scene.entryOf(life).ensured : progress === 'done') return undefined;
      if (!seen && progress === 'started' && round === 1) {
        scene.record(life, withRun(scene.stateOf(life), life, run!, undefined));
        throw new Failure(object, `${VANISHED}. The next run starts it again.`);
      }
      try {
        const written = await this.#writeOver(life, address, seen, run, progress, variant);
        if (written) return written;
      } catch (error) {
        if (variant || !isOvertaken(error) || round >= MOST_ROUNDS) throw error;
        found.delete(object.key);
      }
    }
  }

  /** Gives `undefined` if it has only cleared the way. */
  async #writeOver(
    life: Life,
    address: Address,
    live: LiveObject | undefined,
    run: string | undefined,
    progress: string | undefined,
    variant: Variant | undefined,
  ): Promise<Written | undefined> {
    const scene = this.#scene;
    const { object, hook } = life;
    const { prepared, requests, licence } = scene.tools;
    const objection = live && (await this.#ownership.objectionTo(object, live));
    if (objection) throw new Failure(object, objection);
    if (live && (live.metadata.deletionTimestamp || this.#isSpent(life, live, run, progress))) {
      return this.#remover.makeWayFor(life, address, live);
    }
    if (live && licence.migration)
      live = await migrateManagers(requests, address, live, licence.migration, scene.about(object));
    const declared = variant?.declared ?? object;
    const isOurs = live !== undefined && bearsMark(live, prepared.id);
    const isCurrent = hook
      ? live?.metadata.annotations?.[HOOK_RUN] === run
      : live && isOurs && fingerprintOf(bodyDigestOf(declared), live) === scene.stateOf(life).fingerprint;
    if (live && isOurs && isCurrent) return { live, address, wasUnchanged: true };

    if (live && !isOurs && !prepared.revision.composition)
      live = await migrateManagers(requests, address, live, { managers: formerManagersOf(live) }, scene.about(object));
    const manifest = bodyOf(declared, address.namespace, this.#addressee, hook && run);
    const body = await deferring(requests, prepared, scene.entryOf(life), manifest, live);
    if (variant?.version) body.metadata.resourceVersion = variant.version;
    const force = licence.forceConflicts || variant?.force || !isOurs || prepared.inheritance?.objects.has(object.key);
    try {
      const dispatch = { object, address, body, live, force, isAutoscaled: this.#isAutoscaled(object) };
      const applied = await sendBody(requests, dispatch, scene.about(object));
      prepared.found.set(object.key, applied);
      // Its deletion began between our look and our write.
      if (applied.metadata.deletionTimestamp) return undefined;
      return {
        live: applied,
        address,
        wasUnchanged: applied.metadata.resourceVersion === live?.metadata.resourceVersion,
      };
    } catch (error) {
      if (!live || !isImmutableChange(error)) throw error;
      const refusal = objectionToRecreating(life, live, prepared, error);
      if (refusal) throw new Failure(object, refusal, { cause: error });
      return this.#remover.makeWayFor(life, address, live);
    }
  }

  /** An earlier run of a hook, or a Job whose failure has been reported, gives way to a new one. */
  #isSpent(life: Life, live: LiveObject, run: string | undefined, progress: string | undefined): boolean {
    const there = live.metadata.annotations?.[HOOK_RUN];
    if (life.hook && there !== run) {
      // Child stacks may share a hook's account, and one must not pull it from under the other.
      const isShared = isOfRevision(there, this.#scene.tools.prepared.revision.number);
      return isTask(life) || (hasPolicy(life.object, 'BeforeHookCreation') && !isShared);
    }
    return isTask(life) && progress === undefined && endOf(live) === 'failed';
  }

  async #served(object: KubeObject): Promise<Address> {
    const { requests, signal } = this.#scene.tools;
    for (let misses = 1; ; misses++) {
      const address = await requests.addressOf(object, 'own', this.#scene.about(object));
      if (address) return address;
      const reason = `the cluster does not serve ${object.kind} in ${object.group}/${object.version} yet`;
      if (failsOpen(object) && misses >= BRIEF_ATTEMPTS) throw new Failure(object, reason);
      this.#scene.waiting(object, reason);
      await sleep(requests.site.clock, backoff(misses), signal);
    }
  }
}
