import { hasStatus, type Address } from '../../cluster/port.ts';
import { backoff, retryOnConflict } from '../../cluster/retry.ts';
import { hasReadinessCheck } from '../../deployers/eno/annotations.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { deletesClaims } from '../../kube/stateful-set.ts';
import { isRetained } from '../../kube/volumes.ts';
import { sleep } from '../../model/clock.ts';
import {
  DISABLE_RECONCILIATION,
  DISABLE_UPDATES,
  failsOpen,
  isOn,
  OVERRIDES,
  REPLACE,
} from '../../model/eno/annotations.ts';
import { affectedObjectOf, deletesTarget, isPatch } from '../../model/eno/patch.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { declaredIn } from '../../revision/entry.ts';
import { fingerprintAs } from '../../revision/fingerprint.ts';
import { isOwnedByStack, ownershipMetadata } from '../../revision/ownership.ts';
import { bodyDigestOf } from '../../revision/revision.ts';
import { isTask, withRunProgress } from '../../revision/task-runs.ts';
import { decideApply, decideWrite, isUpToDate, type WriteCandidate } from '../../revision/write-decision.ts';
import { formerManagersOf, migrateManagers } from '../adopt/former-managers.ts';
import { OwnershipChecker } from '../adopt/ownership-checker.ts';
import { BRIEF_ATTEMPTS } from '../clients/requests.ts';
import { withOverrides } from '../prepare/eno-overrides.ts';
import { maskedMessageOf } from '../prepare/run-maskers.ts';
import { ObjectFailure, VANISHED } from '../walk/run-events.ts';
import { followsHolder } from '../prepare/prepared-run.ts';
import { autoscaledAmong } from '../write/field-conflicts.ts';
import { withIgnoredDifferences } from '../write/ignore-differences.ts';
import { replacementOf, requestBodyOf, type Body } from '../write/request-body.ts';
import { isImmutableChange, isStaleWrite, serverSideApply } from '../write/server-side-apply.ts';
import { unappliedFields, unappliedWhenSkipped } from '../write/unapplied-fields.ts';
import type { Deleter } from './deleter.ts';
import { DroppedFields } from './dropped-fields.ts';
import { EnoPatcher } from './eno-patcher.ts';
import { waitForObject } from './object-waits.ts';
import type { RunContext, WriteResult } from './run-context.ts';

/** A write may have to delete its predecessor, and then one that a controller made in its place. */
const MOST_REPLACEMENTS = 5;
/** A write may change what an override's expressions see, and some overrides never converge. */
const MOST_PASSES = 3;

/** An apply that was worked out from the live object, for Eno's options. Its caller handles conflicts. */
interface ApplyVariant {
  readonly declared: KubeObject;
  /** The only resource version that may be written over. */
  readonly version?: string;
  readonly force: boolean;
}

/** Brings one object to its manifest, by carrying out what `decideWrite` says. */
export class ObjectWriter {
  readonly #context: RunContext;
  readonly #deleter: Deleter;
  readonly #patcher: EnoPatcher;
  readonly #dropped: DroppedFields;
  readonly #ownership: OwnershipChecker;
  readonly #isAutoscaled: (object: KubeObject) => boolean;

  constructor(context: RunContext, deleter: Deleter) {
    const { prepared, requests, policy } = context.services;
    this.#context = context;
    this.#deleter = deleter;
    this.#patcher = new EnoPatcher(context, deleter);
    this.#dropped = new DroppedFields(context);
    this.#ownership = new OwnershipChecker(requests, prepared, policy.adopt ?? false);
    this.#isAutoscaled = autoscaledAmong(declaredIn(prepared.revision.entries));
  }

  /** Returns `undefined` if there is nothing to wait for, as for a hook that has run or an object that is skipped. */
  async write(lifecycle: ObjectLifecycle): Promise<WriteResult | undefined> {
    const context = this.#context;
    const { object } = lifecycle;
    if (!this.#hasEnoOptions(lifecycle)) return this.#apply(lifecycle);
    try {
      const written = await this.#converge(lifecycle);
      const isLeftToOthers = isPatch(object) ? !deletesTarget(object) : isOn(object, DISABLE_RECONCILIATION);
      if (written || !isLeftToOthers) return written;
    } catch (error) {
      const message = `${nameOf(object)} fails open, so the run goes on: ${context.tolerate(object, error)}`;
      context.report('note', object, message, 'fails-open');
      context.recordUnapplied(lifecycle, [{ path: [], reason: 'not-updated' }]);
    }
    const isChecked = hasReadinessCheck(object) && !context.services.readiness.isInstant(object);
    return isChecked ? waitForObject(context, object, affectedObjectOf(object)) : undefined;
  }

  #hasEnoOptions(lifecycle: ObjectLifecycle): boolean {
    const { object } = lifecycle;
    const hasSwitch = ([DISABLE_RECONCILIATION, DISABLE_UPDATES, REPLACE] as const).some((key) => isOn(object, key));
    const isAnnotated = hasSwitch || OVERRIDES in object.annotations || failsOpen(object);
    return (
      (isAnnotated || isPatch(object) || this.#patcher.isPatched(object)) && !this.#context.entryOf(lifecycle).ensured
    );
  }

  /** Reads the object, evaluates its overrides and writes it, until a write no longer changes what they give. */
  async #converge(lifecycle: ObjectLifecycle): Promise<WriteResult | undefined> {
    const context = this.#context;
    const { requests, prepared } = context.services;
    const { object } = lifecycle;
    const subject = affectedObjectOf(object);
    const declaredFor = (live?: LiveObject): KubeObject => withOverrides(object, live, prepared.revision.composition);
    let wasUnchanged = true;
    let exists = false;
    const isConflict = (error: unknown): boolean => isStaleWrite(error) || (exists && hasStatus(error, 404));
    const pass = async (isLast: boolean): Promise<WriteResult | 'again' | undefined> => {
      const address = await requests.addressOf(subject, 'any', context.about(object));
      // What was read earlier may be the metadata alone, and expressions must see the object as it is now.
      const live = await prepared.found.refresh(requests, subject, context.about(object));
      exists = live !== undefined;
      const declared = declaredFor(live);
      const action = decideWrite(this.#candidate(lifecycle, declared, live));
      if (action === 'disabled') return isPatch(object) ? undefined : this.#skip(lifecycle, declared, live);
      try {
        if (isPatch(object)) return await this.#patcher.apply(lifecycle, declared, address, live);
        const written =
          address && live && (action === 'annotate-only' || action === 'overwrite')
            ? await this.#update(lifecycle, action, declared, address, live)
            : await this.#applyOverridden(lifecycle, declared, live);
        if (written === 'again' || !written) return written;
        wasUnchanged &&= written.wasUnchanged;
        const isStable = written.wasUnchanged || bodyDigestOf(declaredFor(written.live)) === bodyDigestOf(declared);
        return isStable || lifecycle.hook || isLast ? { ...written, wasUnchanged } : 'again';
      } catch (error) {
        if (isConflict(error) || error instanceof ObjectFailure || declared === object) throw error;
        // An override may have given a Secret values that its manifest lacks.
        throw new ObjectFailure(object, maskedMessageOf(prepared, error, declared), { cause: error });
      }
    };
    for (let passes = 1; passes <= 2 * MOST_PASSES; passes++) {
      const written = await retryOnConflict(requests.clients.clock, () => pass(passes >= MOST_PASSES), isConflict);
      if (written !== 'again') return written;
    }
    throw new ObjectFailure(object, 'something else keeps creating it');
  }

  /** Updates a live object by merge patch. Returns `again` if the object had to be deleted instead. */
  async #update(
    lifecycle: ObjectLifecycle,
    action: 'annotate-only' | 'overwrite',
    declared: KubeObject,
    address: Address,
    live: LiveObject,
  ): Promise<WriteResult | 'again'> {
    const context = this.#context;
    const { object } = lifecycle;
    const { id, found } = context.services.prepared;
    const written = (result: LiveObject, fingerprint: string): WriteResult => {
      found.record(object, result);
      const wasUnchanged = result.metadata.resourceVersion === live.metadata.resourceVersion;
      return { live: result, address, wasUnchanged, fingerprint };
    };
    await this.#checkOwnership(object, live);
    if (action === 'annotate-only') {
      await this.#skip(lifecycle, declared, live);
      // The ownership annotation lets the object be deleted with its stack. The empty fingerprint matches nothing,
      // so the manifest is applied as soon as updates are enabled.
      const next = { ...live, metadata: { ...live.metadata, ...ownershipMetadata(id, live.metadata) } };
      return written(await context.patchTo(object, address, live, next), '');
    }
    const isCurrent =
      isOwnedByStack(live, id) && fingerprintAs(declared, live) === context.stateOf(lifecycle).fingerprint;
    const body = requestBodyOf(declared, address.namespace, id);
    try {
      const next = replacementOf(live, body);
      if (!isCurrent) await this.#deleter.approveUpdate(object, live, next);
      const result = isCurrent ? live : await context.patchTo(object, address, live, next);
      context.recordUnapplied(lifecycle, unappliedFields(body, body, { live: result, ceded: [] }));
      return written(result, fingerprintAs(declared, result));
    } catch (error) {
      if (!isImmutableChange(error)) throw error;
      await this.#deleter.deleteForRecreation({ lifecycle, address, live, body, refusal: error });
      return 'again';
    }
  }

  async #applyOverridden(
    lifecycle: ObjectLifecycle,
    declared: KubeObject,
    live: LiveObject | undefined,
  ): Promise<WriteResult | undefined> {
    const version = declared === lifecycle.object ? undefined : live?.metadata.resourceVersion;
    const written = await this.#apply(lifecycle, {
      declared,
      version,
      force: this.#patcher.isPatched(lifecycle.object),
    });
    return written && { ...written, fingerprint: fingerprintAs(declared, written.live) };
  }

  /** Server-side apply, preceded by the deletion of an object that is in the way. */
  async #apply(lifecycle: ObjectLifecycle, variant?: ApplyVariant): Promise<WriteResult | undefined> {
    const context = this.#context;
    const { object } = lifecycle;
    const { requests, prepared, observer } = context.services;
    const { found } = prepared;
    const declared = variant?.declared ?? object;
    const before = found.get(object.key);

    // These two answers do not depend on the live object, so its kind need not even be served.
    const unread = this.#candidate(lifecycle, declared, undefined);
    const early = decideApply(unread);
    if (early === 'hook-done') return undefined;
    if (early === 'skip') return this.#skip(lifecycle, object, undefined);

    const address = await this.#waitUntilServed(object);
    if (isTask(lifecycle)) await observer.open(object, address);
    const { run, state } = unread;
    let mustExist = run !== undefined && state.runs?.[run] === 'started';
    const attempt = async (isRetry: boolean): Promise<WriteResult | undefined> => {
      if (isRetry) found.forget(object);
      for (let replacements = 0; replacements <= MOST_REPLACEMENTS; replacements++) {
        const live = await found.lookUp(requests, object, context.about(object));
        const action = decideApply(this.#candidate(lifecycle, declared, live));
        if (action === 'skip') return this.#skip(lifecycle, object, live);
        if (action === 'job-done' || action === 'hook-done') return undefined;
        if (!live && mustExist) {
          context.record(lifecycle, withRunProgress(context.stateOf(lifecycle), lifecycle, run!, undefined));
          throw new ObjectFailure(object, `${VANISHED}. The next run starts it again.`);
        }
        mustExist = false;
        if (live) await this.#checkOwnership(object, live);
        const written =
          live && (action === 'await-deletion' || action === 'rerun')
            ? await this.#deleter.deleteForRecreation({
                lifecycle,
                address,
                live,
                body: this.#bodyOf(lifecycle, declared, address),
              })
            : await this.#send(lifecycle, address, live, variant);
        if (written) return written;
      }
      throw new ObjectFailure(object, 'something else keeps creating or deleting it');
    };
    const written = await retryOnConflict(requests.clients.clock, attempt, (error) => !variant && isStaleWrite(error));
    return written && this.#dropped.remove(lifecycle, before, written);
  }

  /** Sends the apply unless the object is up to date. Returns `undefined` if the object has to be created again. */
  async #send(
    lifecycle: ObjectLifecycle,
    address: Address,
    live: LiveObject | undefined,
    variant: ApplyVariant | undefined,
  ): Promise<WriteResult | undefined> {
    const context = this.#context;
    const { object } = lifecycle;
    const { prepared, requests, policy } = context.services;
    const declared = variant?.declared ?? object;
    if (live && policy.migration)
      live = await migrateManagers(requests, address, live, policy.migration, context.about(object));
    if (live && isUpToDate(this.#candidate(lifecycle, declared, live))) return { live, address, wasUnchanged: true };
    const isOurs = live !== undefined && isOwnedByStack(live, prepared.id);
    if (live && !isOurs && !prepared.revision.composition)
      live = await migrateManagers(
        requests,
        address,
        live,
        { managers: formerManagersOf(live) },
        context.about(object),
      );

    const wanted = this.#bodyOf(lifecycle, declared, address);
    const body = await withIgnoredDifferences(requests, prepared, context.entryOf(lifecycle), wanted, live);
    const versioned = variant?.version
      ? { ...body, metadata: { ...body.metadata, resourceVersion: variant.version } }
      : body;
    const force = policy.forceConflicts || variant?.force || !isOurs || prepared.adoption?.objects.has(object.key);
    const dispatch = { object, address, body: versioned, live, force, isAutoscaled: this.#isAutoscaled(object) };
    const send = async (dryRun: boolean): Promise<LiveObject> => {
      const sent = await serverSideApply(
        requests,
        {
          ...dispatch,
          dryRun,
          followsHolder: followsHolder(prepared, lifecycle),
          isTeardown: prepared.operation === 'delete',
        },
        context.about(object),
      );
      context.recordUnapplied(lifecycle, unappliedFields(wanted, body, sent));
      return sent.live;
    };
    try {
      if (live && mayDeleteData(object, body, live)) {
        const after = await send(true);
        await this.#deleter.approveUpdate(object, (await requests.get(object, context.about(object))) ?? live, after);
      }
      const applied = await send(false);
      prepared.found.record(object, applied);
      // Its deletion began between the read and the write.
      if (applied.metadata.deletionTimestamp) return undefined;
      const wasUnchanged = applied.metadata.resourceVersion === live?.metadata.resourceVersion;
      return { live: applied, address, wasUnchanged };
    } catch (error) {
      if (!live || !isImmutableChange(error)) throw error;
      return this.#deleter.deleteForRecreation({ lifecycle, address, live, body: wanted, refusal: error });
    }
  }

  #candidate(lifecycle: ObjectLifecycle, declared: KubeObject, live: LiveObject | undefined): WriteCandidate {
    const context = this.#context;
    const { id, revision } = context.services.prepared;
    const [entry, state, run] = [context.entryOf(lifecycle), context.stateOf(lifecycle), context.runOf(lifecycle)];
    return { id, revision, entry, lifecycle, declared, state, run, live };
  }

  #bodyOf(lifecycle: ObjectLifecycle, declared: KubeObject, { namespace }: Address): Body {
    return requestBodyOf(
      declared,
      namespace,
      this.#context.services.prepared.id,
      lifecycle.hook && this.#context.runOf(lifecycle),
    );
  }

  async #checkOwnership(object: KubeObject, live: LiveObject): Promise<void> {
    const objection = await this.#ownership.objectionTo(object, live);
    if (objection) throw new ObjectFailure(object, `it ${objection}`);
  }

  /** Writes nothing, and records whether that leaves the object different from its manifest. */
  async #skip(lifecycle: ObjectLifecycle, declared: KubeObject, live: LiveObject | undefined): Promise<undefined> {
    this.#context.recordUnapplied(
      lifecycle,
      await unappliedWhenSkipped(this.#context.services.requests, declared, live),
    );
    return undefined;
  }

  async #waitUntilServed(object: KubeObject): Promise<Address> {
    const { requests, signal } = this.#context.services;
    for (let misses = 1; ; misses++) {
      const address = await requests.addressOf(object, 'own', this.#context.about(object));
      if (address) return address;
      const reason = `the cluster does not serve ${object.kind} in ${object.group}/${object.version} yet`;
      if (failsOpen(object) && misses >= BRIEF_ATTEMPTS) throw new ObjectFailure(object, reason);
      this.#context.waiting(object, reason);
      await sleep(requests.clients.clock, backoff(misses), signal);
    }
  }
}

/** Whether an update could delete a StatefulSet's claims or a volume. A dry run then tells for sure. */
function mayDeleteData({ type }: KubeObject, body: Body, live: LiveObject): boolean {
  if (type === 'PersistentVolume') return !isRetained(body);
  return type === 'StatefulSet.apps' && [body, live].some((set) => deletesClaims(set, 'whenScaled'));
}
