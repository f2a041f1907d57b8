import { strategyOf } from '../../deployers/eno/annotations.ts';
import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { isPreexisting, START, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { CRD } from '../../kube/crd.ts';
import type { EventId } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { isHome } from '../../model/stack.ts';
import { passes, type Readiness } from '../../readiness/readiness.ts';
import { isUnread } from '../../revision/entries-of-stack.ts';
import { fingerprintOf } from '../../revision/fingerprint.ts';
import { isTask, withRunProgress } from '../../revision/task-runs.ts';
import { maskedMessageOf, sentenceMaskerFor } from '../prepare/run-maskers.ts';
import { ObjectFailure } from '../walk/run-events.ts';
import type { Walk } from '../walk/walk.ts';
import { Deleter, type DeleteResult } from './deleter.ts';
import { waitForReady, type ReadinessWait } from './object-waits.ts';
import type { RunContext } from './run-context.ts';
import { ObjectWriter } from './writer.ts';

/** Maps each event of a plan to the object lifecycle that it belongs to. */
export function lifecyclesByEvent({ lifecycles }: Plan): Map<EventId, ObjectLifecycle> {
  const byEvent = new Map<EventId, ObjectLifecycle>();
  for (const lifecycle of lifecycles) {
    for (const event of [
      lifecycle.applied,
      lifecycle.admitted,
      lifecycle.ready,
      lifecycle.removal?.deleting,
      lifecycle.removal?.gone,
    ]) {
      if (event !== undefined && event !== START) byEvent.set(event, lifecycle);
    }
  }
  return byEvent;
}

/** Carries out each event of a plan on the cluster, and records the result in the ledger. */
export class Executor {
  readonly #context: RunContext;
  readonly #plan: Plan;
  readonly #walk: Walk;
  readonly #lifecycles: ReadonlyMap<EventId, ObjectLifecycle>;
  readonly #deleter: Deleter;
  readonly #writer: ObjectWriter;
  readonly #readinessWaits = new Map<ObjectLifecycle, ReadinessWait>();
  readonly #unawaited = new Set<ObjectLifecycle>();
  readonly #deletions = new Map<ObjectLifecycle, DeleteResult>();
  readonly #beforeLedgerNamespaceGoes: () => Promise<void>;

  constructor(context: RunContext, plan: Plan, walk: Walk, beforeLedgerNamespaceGoes: () => Promise<void>) {
    this.#context = context;
    this.#plan = plan;
    this.#walk = walk;
    this.#lifecycles = lifecyclesByEvent(plan);
    this.#deleter = new Deleter(context);
    this.#writer = new ObjectWriter(context, this.#deleter);
    this.#beforeLedgerNamespaceGoes = beforeLedgerNamespaceGoes;
  }

  perform(event: EventId): Promise<void> | undefined {
    const lifecycle = this.#lifecycles.get(event);
    if (lifecycle && this.#context.services.prepared.leftAlone?.has(lifecycle.object)) return undefined;
    return (
      lifecycle && this.#step(event, lifecycle)?.catch((error) => Promise.reject(this.#asFailure(lifecycle, error)))
    );
  }

  #step(event: EventId, lifecycle: ObjectLifecycle): Promise<void> | undefined {
    switch (this.#plan.events[event]!.step) {
      case 'applied':
        return this.#apply(lifecycle);
      case 'admitted':
        return this.#readinessWaits.get(lifecycle)?.admitted;
      case 'ready':
        return this.#awaitReady(lifecycle);
      case 'deleting':
        return this.#delete(lifecycle);
      default:
        return this.#awaitGone(lifecycle);
    }
  }

  async #apply(lifecycle: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    const { object } = lifecycle;

    // A hook whose place an ordinary object takes must not be written again by the next run.
    for (const earlier of lifecycle.hook ? [] : this.#plan.lifecyclesOf(object))
      if (earlier.hook) context.record(earlier, this.#withRun(earlier, 'done'));
    const before = context.services.prepared.found.get(object.key)?.metadata;
    const written = context.entryOf(lifecycle).virtual ? undefined : await this.#writer.write(lifecycle);
    const isRewritten = written !== undefined && !written.wasUnchanged;
    const ready = lifecycle.ready === undefined ? (context.stateOf(lifecycle).ready ?? context.now()) : undefined;
    const fingerprint =
      written && !lifecycle.hook ? (written.fingerprint ?? fingerprintOf(object, written.live)) : undefined;
    context.record(lifecycle, { reconciled: true, fingerprint, ...((isRewritten || ready) && { ready }) });
    if (!context.entryOf(lifecycle).virtual) context.report(isRewritten ? 'applied' : 'unchanged', object);
    if (!written || lifecycle.ready === undefined) return;

    const assess = await context.services.readiness.checkFor(object);
    // The walk may have ended during the write, and nothing would then end the wait or its timers.
    context.services.signal.throwIfAborted();
    const { uid, generation } = written.live.metadata;
    const isNewSpec = isRewritten && before?.uid === uid && before.generation !== generation;
    if (context.services.prepared.wait === false && !lifecycle.hook && object.type !== CRD) {
      const age = context.stateOf(lifecycle).ready ? Infinity : 0;
      if (isNewSpec || !passes(assess(written.live, age))) return this.#leaveUnawaited(lifecycle);
    }
    if (isTask(lifecycle) && isRewritten)
      void this.#recordRun(lifecycle, 'started').catch((error) => this.#walk.fail(error));
    const { admitted, ready: becameReady } = waitForReady(context, lifecycle, written, assess, isNewSpec);
    if (context.reasons.has(object)) context.record(lifecycle, { ready: undefined });
    const recorded = isTask(lifecycle) ? this.#recordingEnd(lifecycle, becameReady) : becameReady;
    const attributed = recorded.catch((error) => Promise.reject(this.#asFailure(lifecycle, error)));
    // A failure stops the walk at once, even while the object's ready event still waits for other gates.
    attributed.catch((error) => this.#walk.fail(error));
    this.#readinessWaits.set(lifecycle, {
      admitted: Promise.race([
        admitted,
        attributed.then(
          () => {},
          () => {},
        ),
      ]),
      ready: attributed,
    });
  }

  /** A Job's completion is stored before anything that waits for it starts, so that the Job never runs twice. */
  async #recordingEnd(lifecycle: ObjectLifecycle, becameReady: Promise<Readiness>): Promise<Readiness> {
    const readiness = await becameReady.catch((error) => {
      if (error instanceof ObjectFailure) this.#context.record(lifecycle, this.#withRun(lifecycle, undefined));
      throw error;
    });
    await this.#recordRun(lifecycle, 'done');
    return readiness;
  }

  async #awaitReady(lifecycle: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    if (context.entryOf(lifecycle).opens && this.#ownsUnawaited(lifecycle)) this.#leaveUnawaited(lifecycle);
    if (this.#unawaited.has(lifecycle)) return;
    const { state, reason } = (await this.#readinessWaits.get(lifecycle)?.ready) ?? {};
    const isNew = context.stateOf(lifecycle).ready === undefined;
    if (isNew) context.record(lifecycle, { ready: context.now(), unawaited: undefined });
    if (isUnread(context.entryOf(lifecycle))) return;
    if (isNew && (reason === undefined || !context.services.readiness.isInstant(lifecycle.object))) {
      context.report('ready', lifecycle.object, reason, state === 'unverified' ? state : undefined);
    }
  }

  /** Its ready event will let the walk go on, and is neither recorded nor reported. */
  #leaveUnawaited(lifecycle: ObjectLifecycle): void {
    this.#unawaited.add(lifecycle);
    this.#context.record(lifecycle, { ready: undefined, unverified: undefined, unawaited: true });
  }

  #ownsUnawaited(owner: ObjectLifecycle): boolean {
    const place = this.#context.placeOf(owner);
    return [...this.#unawaited].some((lifecycle) => this.#context.entryOf(lifecycle).parent === place);
  }

  async #delete(lifecycle: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    const { object } = lifecycle;
    const beforeRequest = isHome(object, context.services.prepared.id) ? this.#beforeLedgerNamespaceGoes : undefined;
    // A resumed run must not create a hook again after it has been cleaned up.
    if (lifecycle.hook && !isTask(lifecycle)) context.record(lifecycle, this.#withRun(lifecycle, 'done'));
    const isVirtual = context.entryOf(lifecycle).virtual;
    const deletion = isVirtual
      ? ({ result: 'absent' } as const)
      : await this.#deleter.begin(lifecycle, beforeRequest).catch((error) => this.#keepIfFailsOpen(object, error));
    this.#deletions.set(lifecycle, deletion);
    if (deletion.result === 'lingering') context.report('deleting', object);
    if (deletion.result === 'foreign') context.report('kept', object, "it does not have this stack's annotation");
    if (deletion.result === 'kept') context.report('kept', object, deletion.why, deletion.code);
    if (!isPreexisting(lifecycle)) return;
    if (deletion.result === 'lingering')
      context.record(lifecycle, { reconciled: true, deleted: undefined, ready: undefined });
    else context.record(lifecycle, deletion.result === 'kept' ? { kept: deletion.why } : { reconciled: true });
  }

  /** The tombstone stays in the ledger for the next run. A teardown has no next run, so there the error is thrown. */
  #keepIfFailsOpen(object: KubeObject, error: unknown): DeleteResult {
    if (this.#context.services.prepared.operation === 'delete' || strategyOf(object) === 'foreground') throw error;
    const why = `it fails open, and the next run tries again: ${this.#context.tolerate(object, error)}`;
    return { result: 'kept', why, code: 'fails-open' };
  }

  /**
   * A tombstone is ready once its deletion is confirmed. Its readiness expressions could never pass, so they are not
   * evaluated.
   */
  async #awaitGone(lifecycle: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    const { object } = lifecycle;
    const deletion = this.#deletions.get(lifecycle)!;
    if (deletion.result === 'kept') return;
    if (deletion.result === 'lingering') await this.#deleter.awaitGone(object, deletion.address, deletion.live);
    if (deletion.result === 'lingering' || deletion.result === 'deleted') context.report('gone', object);
    // A declared hook is never recorded as deleted, because it may be created again before the ledger is next written.
    const deleted =
      !isHook(object) || (context.entryOf(lifecycle).tombstone && this.#plan.lifecyclesOf(object).length === 1);
    const ready = context.stateOf(lifecycle).ready ?? context.now();
    if (isPreexisting(lifecycle)) context.record(lifecycle, { ready, ...(deleted && { deleted }) });
  }

  #withRun(lifecycle: ObjectLifecycle, progress: 'started' | 'done' | undefined): ReturnType<typeof withRunProgress> {
    return withRunProgress(this.#context.stateOf(lifecycle), lifecycle, this.#context.runOf(lifecycle)!, progress);
  }

  #recordRun(lifecycle: ObjectLifecycle, progress: 'started' | 'done'): Promise<void> {
    const before = this.#context.stateOf(lifecycle);
    this.#context.record(lifecycle, this.#withRun(lifecycle, progress));
    return this.#context.stateOf(lifecycle) === before
      ? Promise.resolve()
      : this.#context.services.ledgerWriter.flush();
  }

  #asFailure({ object }: ObjectLifecycle, error: unknown): Error {
    const { prepared } = this.#context.services;
    const failure =
      error instanceof ObjectFailure
        ? error
        : new ObjectFailure(object, maskedMessageOf(prepared, error, object), { cause: error });
    failure.message = sentenceMaskerFor(prepared)(failure.message);
    return failure;
  }
}
