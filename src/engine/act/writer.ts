import type { Address } from '../../cluster/port.ts';
import { backoff, retryOnConflict } from '../../cluster/retry.ts';
import type { Life } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { deletesClaims } from '../../kube/stateful-set.ts';
import { sleep } from '../../model/clock.ts';
import { failsOpen } from '../../model/eno/annotations.ts';
import type { KubeObject } from '../../model/object.ts';
import { ownerOf } from '../../revision/entry.ts';
import { writePolicyOf, type WritePolicy } from '../../revision/source-policies.ts';
import { Failure } from '../events.ts';
import { fingerprintOf } from '../fingerprint.ts';
import { bearsMark, HOOK_RUN } from '../marks.ts';
import { Ownership } from '../prepare/ownership.ts';
import { BRIEF_ATTEMPTS } from '../requests.ts';
import { formerManagersOf } from '../takeover/former-managers.ts';
import { addresseeOf, bodyOf, type Addressee, type Body } from './body.ts';
import { autoscaledAmong } from './conflicts.ts';
import { deferring } from './deference.ts';
import { leftUnwritten } from './left-unwritten.ts';
import { migrateManagers } from './migrate-managers.ts';
import { isSpent } from './recreation.ts';
import type { Remover } from './remover.ts';
import { isTask, withRun } from './runs.ts';
import type { Scene } from './scene.ts';
import { isImmutableChange, isOvertaken, sendBody, unappliedFields } from './send-body.ts';

/** A write may have to delete its predecessor, and then one that a controller made in its place. */
const MOST_REPLACEMENTS = 5;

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

/** Whether an update could take pods, and with them claims, from a StatefulSet. A dry run then tells. */
function mayDeleteClaims({ type }: KubeObject, body: Body, live: LiveObject): boolean {
  return type === 'StatefulSet.apps' && [body, live].some((set) => deletesClaims(set, 'whenScaled'));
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
    const { requests, prepared } = scene.tools;
    const { found } = prepared;
    const progress = run === undefined ? undefined : scene.stateOf(life).runs?.[run];
    if (progress === 'done' && life.hook) return undefined;
    if (this.#policyOf(life, undefined) === 'skip') return this.#leave(life, undefined);
    const address = await this.#served(object);
    if (isTask(life)) await scene.tools.observer.attend(object, address);
    let isFirstLook = true;
    const attempt = async (isRetry: boolean): Promise<Written | undefined> => {
      if (isRetry) found.delete(object.key);
      for (let replacements = 0; replacements <= MOST_REPLACEMENTS; replacements++) {
        if (!found.has(object.key)) found.set(object.key, await requests.get(object, scene.about(object)));
        const seen = found.get(object.key);
        if (seen && this.#policyOf(life, seen) !== 'apply') return this.#leave(life, seen);
        if (!seen && progress === 'done') return undefined;
        if (!seen && progress === 'started' && isFirstLook) {
          scene.record(life, withRun(scene.stateOf(life), life, run!, undefined));
          throw new Failure(object, `${VANISHED}. The next run starts it again.`);
        }
        isFirstLook = false;
        const written = await this.#writeOver(life, address, seen, run, variant);
        if (written) return written;
      }
      throw new Failure(object, 'something else keeps creating or deleting it');
    };
    return retryOnConflict(requests.site.clock, attempt, (error) => !variant && isOvertaken(error));
  }

  /** Gives `undefined` if it has only cleared the way. */
  async #writeOver(
    life: Life,
    address: Address,
    live: LiveObject | undefined,
    run: string | undefined,
    variant: Variant | undefined,
  ): Promise<Written | undefined> {
    const scene = this.#scene;
    const { object, hook } = life;
    const { prepared, requests, licence } = scene.tools;
    const objection = live && (await this.#ownership.objectionTo(object, live));
    if (objection) throw new Failure(object, objection);
    const declared = variant?.declared ?? object;
    const manifest = (): Body => bodyOf(declared, address.namespace, this.#addressee, hook && run);
    const state = scene.stateOf(life);
    if (live && (live.metadata.deletionTimestamp || isSpent(life, live, prepared.revision.number, run, state))) {
      return this.#remover.makeWayFor({ life, address, live, body: manifest() });
    }
    if (live && licence.migration)
      live = await migrateManagers(requests, address, live, licence.migration, scene.about(object));
    const isOurs = live !== undefined && bearsMark(live, prepared.id);
    const isCurrent = hook
      ? live?.metadata.annotations?.[HOOK_RUN] === run
      : live && isOurs && fingerprintOf(declared, live) === state.fingerprint;
    if (live && isOurs && isCurrent) return { live, address, wasUnchanged: true };

    if (live && !isOurs && !prepared.revision.composition)
      live = await migrateManagers(requests, address, live, { managers: formerManagersOf(live) }, scene.about(object));
    const wanted = manifest();
    const body = await deferring(requests, prepared, scene.entryOf(life), wanted, live);
    const versioned = variant?.version
      ? { ...body, metadata: { ...body.metadata, resourceVersion: variant.version } }
      : body;
    const force = licence.forceConflicts || variant?.force || !isOurs || prepared.inheritance?.objects.has(object.key);
    const dispatch = { object, address, body: versioned, live, force, isAutoscaled: this.#isAutoscaled(object) };
    const send = async (dryRun: boolean): Promise<LiveObject> => {
      const sent = await sendBody(requests, { ...dispatch, dryRun }, scene.about(object));
      const unapplied = unappliedFields(wanted, body, sent);
      scene.record(life, { unapplied: unapplied.length > 0 ? unapplied : undefined });
      return sent.live;
    };
    try {
      if (live && mayDeleteClaims(object, body, live)) {
        const after = await send(true);
        await this.#remover.approveScaling(object, (await requests.get(object, scene.about(object))) ?? live, after);
      }
      const applied = await send(false);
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
      return this.#remover.makeWayFor({ life, address, live, body: wanted, refusal: error });
    }
  }

  #policyOf(life: Life, live: LiveObject | undefined): WritePolicy {
    const entry = this.#scene.entryOf(life);
    return writePolicyOf(entry, ownerOf(entry, this.#scene.tools.prepared.revision.entries), live?.metadata);
  }

  /** Writes nothing, and records whether that leaves the object different from its manifest. */
  async #leave(life: Life, seen: LiveObject | undefined): Promise<undefined> {
    this.#scene.record(life, { unapplied: await leftUnwritten(this.#scene.tools.requests, life.object, seen) });
    return undefined;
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
