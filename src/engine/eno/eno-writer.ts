import { hasStatus, type Address } from '../../cluster/port.ts';
import { retryOnConflict } from '../../cluster/retry.ts';
import { hasReadinessCheck } from '../../deployers/eno/order.ts';
import type { Life } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import {
  DISABLE_RECONCILIATION,
  DISABLE_UPDATES,
  failsOpen,
  isOn,
  OVERRIDES,
  REPLACE,
} from '../../model/eno/annotations.ts';
import { deletesTarget, isPatch, subjectOf } from '../../model/eno/patch.ts';
import type { KubeObject } from '../../model/object.ts';
import { bodyDigestOf } from '../../revision/revision.ts';
import { addresseeOf, bodyOf } from '../act/body.ts';
import { leftUnwritten } from '../act/left-unwritten.ts';
import type { Remover } from '../act/remover.ts';
import type { Scene } from '../act/scene.ts';
import { isImmutableChange, isOvertaken, unappliedFields } from '../act/send-body.ts';
import { Writer, type Written } from '../act/writer.ts';
import { Failure } from '../events.ts';
import { bearsMark, labelOf, markOf, STACK_LABEL, STACK_MARK } from '../marks.ts';
import { maskedMessageOf } from '../masker.ts';
import { Ownership } from '../prepare/ownership.ts';
import { appearanceOf } from './appearance.ts';
import { declaredOf } from './declared.ts';
import { DroppedFields } from './dropped-fields.ts';
import { writeFailingOpen } from './fail-open.ts';
import { rewrite } from './merge-patch.ts';
import { Patcher } from './patcher.ts';
import { fingerprintAs, replacementOf } from './replace.ts';

/** A write may change what an override's expressions see. Some never come to rest. */
const MOST_PASSES = 3;

/** Writes an object as its Eno annotations say, and leaves the plain apply to `Writer`. */
export class EnoWriter {
  readonly #scene: Scene;
  readonly #remover: Remover;
  readonly #writer: Writer;
  readonly #patcher: Patcher;
  readonly #dropped: DroppedFields;
  readonly #ownership: Ownership;

  constructor(scene: Scene, remover: Remover) {
    const { requests, prepared, licence } = scene.tools;
    this.#scene = scene;
    this.#remover = remover;
    this.#writer = new Writer(scene, remover);
    this.#patcher = new Patcher(scene, remover);
    this.#dropped = new DroppedFields(scene);
    this.#ownership = new Ownership(requests, prepared.id, licence.adopt ?? false);
  }

  async write(life: Life, run: string | undefined): Promise<Written | undefined> {
    const { object } = life;
    if (!this.#hasManner(life)) return this.#dropped.after(life, () => this.#writer.write(life, run));
    const written = await this.#settle(life, run).catch((error) => writeFailingOpen(this.#scene, object, error));
    const isUnwritten = isPatch(object) ? !deletesTarget(object) : isOn(object, DISABLE_RECONCILIATION);
    if (written === 'failed') this.#scene.record(life, { unapplied: [{ path: [], reason: 'not-updated' }] });
    const awaitsOthers = written === 'failed' || (!written && isUnwritten);
    if (!awaitsOthers) return written;
    const isChecked = hasReadinessCheck(object) && !this.#scene.tools.judge.isInstant(object);
    return isChecked ? appearanceOf(this.#scene, object, subjectOf(object)) : undefined;
  }

  #hasManner(life: Life): boolean {
    const { object } = life;
    const hasSwitch = ([DISABLE_RECONCILIATION, DISABLE_UPDATES, REPLACE] as const).some((key) => isOn(object, key));
    const isMarked = hasSwitch || OVERRIDES in object.annotations || failsOpen(object);
    return (isMarked || isPatch(object) || this.#patcher.isPatched(object)) && !this.#scene.entryOf(life).ensured;
  }

  async #settle(life: Life, run: string | undefined): Promise<Written | undefined> {
    const scene = this.#scene;
    const { requests, prepared } = scene.tools;
    const { object } = life;
    const subject = subjectOf(object);
    const declaredFor = (live?: LiveObject): KubeObject => declaredOf(object, live, prepared.revision.composition);
    let wasUnchanged = true;
    let isThere = false;
    const pass = async (isLast: boolean): Promise<Written | 'again' | undefined> => {
      // The survey may have its metadata alone, and expressions must see it as it is now.
      const address = await requests.addressOf(subject, 'any', scene.about(object));
      const live = await requests.get(subject, scene.about(object));
      prepared.found.set(subject.key, live);
      isThere = live !== undefined;
      const declared = declaredFor(live);
      if (isOn(declared, DISABLE_RECONCILIATION)) {
        if (!isPatch(object)) scene.record(life, { unapplied: await leftUnwritten(requests, declared, live) });
        return undefined;
      }
      try {
        if (isPatch(object)) return await this.#patcher.carryOut(life, declared, address, live);
        const written = await this.#writeOver(life, run, declared, address, live);
        if (written === 'cleared' || !written) return written && 'again';
        wasUnchanged &&= written.wasUnchanged;
        const isAtRest = written.wasUnchanged || bodyDigestOf(declaredFor(written.live)) === bodyDigestOf(declared);
        return isAtRest || life.hook || isLast ? { ...written, wasUnchanged } : 'again';
      } catch (error) {
        if (isConflict(error) || error instanceof Failure || declared === object) throw error;
        // An override may have given a Secret values that its manifest lacks.
        throw new Failure(object, maskedMessageOf(prepared, error, declared), { cause: error });
      }
    };
    const isConflict = (error: unknown): boolean => isOvertaken(error) || (isThere && hasStatus(error, 404));
    for (let passes = 1; passes <= 2 * MOST_PASSES; passes++) {
      const written = await retryOnConflict(requests.site.clock, () => pass(passes >= MOST_PASSES), isConflict);
      if (written !== 'again') return written;
    }
    throw new Failure(object, 'something else keeps creating it');
  }

  async #writeOver(
    life: Life,
    run: string | undefined,
    declared: KubeObject,
    address: Address | undefined,
    live: LiveObject | undefined,
  ): Promise<Written | 'cleared' | undefined> {
    const { object } = life;
    const isStanding = address && live && !live.metadata.deletionTimestamp && !life.hook;
    if (isStanding && (isOn(declared, DISABLE_UPDATES) || isOn(declared, REPLACE))) {
      const objection = await this.#ownership.objectionTo(object, live);
      if (objection) throw new Failure(object, objection);
      if (!isOn(declared, DISABLE_UPDATES)) return this.#replace(life, declared, address, live);
      this.#scene.record(life, { unapplied: await leftUnwritten(this.#scene.tools.requests, declared, live) });
      return this.#mark(object, address, live);
    }
    const version = declared === object ? undefined : live?.metadata.resourceVersion;
    const variant = { declared, version, force: this.#patcher.isPatched(object) };
    const written = await this.#dropped.after(life, () => this.#writer.write(life, run, variant));
    return written && { ...written, fingerprint: fingerprintAs(declared, written.live) };
  }

  /** All that is ever written to an object whose updates are disabled, so that it can be deleted with its stack. */
  async #mark(object: KubeObject, address: Address, live: LiveObject): Promise<Written> {
    const { id } = this.#scene.tools.prepared;
    const labels = { ...live.metadata.labels, [STACK_LABEL]: labelOf(id) };
    const annotations = { ...live.metadata.annotations, [STACK_MARK]: markOf(id) };
    const next = { ...live, metadata: { ...live.metadata, labels, annotations } };
    // No fingerprint fits, so that the manifest is applied as soon as updates are enabled.
    return {
      ...this.#outcome(object, address, live, await rewrite(this.#scene, object, address, live, next)),
      fingerprint: '',
    };
  }

  async #replace(life: Life, declared: KubeObject, address: Address, live: LiveObject): Promise<Written | 'cleared'> {
    const scene = this.#scene;
    const { object } = life;
    const { id } = scene.tools.prepared;
    const isCurrent = bearsMark(live, id) && fingerprintAs(declared, live) === scene.stateOf(life).fingerprint;
    const body = bodyOf(declared, address.namespace, addresseeOf(id));
    try {
      const next = replacementOf(live, body);
      if (!isCurrent) await this.#remover.approveScaling(object, live, next);
      const result = isCurrent ? live : await rewrite(scene, object, address, live, next);
      const unapplied = unappliedFields(body, body, { live: result, ceded: [] });
      scene.record(life, { unapplied: unapplied.length > 0 ? unapplied : undefined });
      return { ...this.#outcome(object, address, live, result), fingerprint: fingerprintAs(declared, result) };
    } catch (error) {
      if (!isImmutableChange(error)) throw error;
      await this.#remover.makeWayFor({ life, address, live, body, refusal: error });
      return 'cleared';
    }
  }

  #outcome({ key }: KubeObject, address: Address, before: LiveObject, live: LiveObject): Written {
    this.#scene.tools.prepared.found.set(key, live);
    return { live, address, wasUnchanged: live.metadata.resourceVersion === before.metadata.resourceVersion };
  }
}
