import { strategyOf } from '../../deployers/eno/annotations.ts';
import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { isPreexisting, START, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import type { EventId } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { isHome } from '../../model/stack.ts';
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
export function livesByEvent({ lifecycles: lives }: Plan): Map<EventId, ObjectLifecycle> {
  const byEvent = new Map<EventId, ObjectLifecycle>();
  for (const life of lives) {
    for (const event of [life.applied, life.admitted, life.ready, life.removal?.deleting, life.removal?.gone]) {
      if (event !== undefined && event !== START) byEvent.set(event, life);
    }
  }
  return byEvent;
}

/** Carries out each event of a plan on the cluster, and records the result in the ledger. */
export class Executor {
  readonly #context: RunContext;
  readonly #plan: Plan;
  readonly #walk: Walk;
  readonly #lives: ReadonlyMap<EventId, ObjectLifecycle>;
  readonly #deleter: Deleter;
  readonly #writer: ObjectWriter;
  readonly #readinessWaits = new Map<ObjectLifecycle, ReadinessWait>();
  readonly #deletions = new Map<ObjectLifecycle, DeleteResult>();
  readonly #beforeLedgerNamespaceGoes: () => Promise<void>;

  constructor(context: RunContext, plan: Plan, walk: Walk, beforeLedgerNamespaceGoes: () => Promise<void>) {
    this.#context = context;
    this.#plan = plan;
    this.#walk = walk;
    this.#lives = livesByEvent(plan);
    this.#deleter = new Deleter(context);
    this.#writer = new ObjectWriter(context, this.#deleter);
    this.#beforeLedgerNamespaceGoes = beforeLedgerNamespaceGoes;
  }

  perform(event: EventId): Promise<void> | undefined {
    const life = this.#lives.get(event);
    return life && this.#step(event, life)?.catch((error) => Promise.reject(this.#asFailure(life, error)));
  }

  #step(event: EventId, life: ObjectLifecycle): Promise<void> | undefined {
    switch (this.#plan.events[event]!.step) {
      case 'applied':
        return this.#apply(life);
      case 'admitted':
        return this.#readinessWaits.get(life)?.admitted;
      case 'ready':
        return this.#awaitReady(life);
      case 'deleting':
        return this.#delete(life);
      default:
        return this.#awaitGone(life);
    }
  }

  async #apply(life: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    const { object } = life;

    const written = context.entryOf(life).virtual ? undefined : await this.#writer.write(life);
    const isRewritten = written !== undefined && !written.wasUnchanged;
    const ready = life.ready === undefined ? (context.stateOf(life).ready ?? context.now()) : undefined;
    const fingerprint =
      written && !life.hook ? (written.fingerprint ?? fingerprintOf(object, written.live)) : undefined;
    context.record(life, { reconciled: true, fingerprint, ...((isRewritten || ready) && { ready }) });
    if (!context.entryOf(life).virtual) context.report(isRewritten ? 'applied' : 'unchanged', object);
    if (!written || life.ready === undefined) return;

    const assess = await context.services.readiness.checkFor(object);
    if (isTask(life) && isRewritten) void this.#recordRun(life, 'started').catch((error) => this.#walk.fail(error));
    const { admitted, ready: becameReady } = waitForReady(context, life, written, assess);
    if (context.reasons.has(object)) context.record(life, { ready: undefined });
    const recorded = isTask(life) ? this.#recordingEnd(life, becameReady) : becameReady;
    const attributed = recorded.catch((error) => Promise.reject(this.#asFailure(life, error)));
    // A failure stops the walk at once, even while the object's ready event still waits for other gates.
    attributed.catch((error) => this.#walk.fail(error));
    this.#readinessWaits.set(life, {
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
  async #recordingEnd(life: ObjectLifecycle, becameReady: Promise<string>): Promise<string> {
    const reason = await becameReady.catch((error) => {
      if (error instanceof ObjectFailure) this.#context.record(life, this.#withRun(life, undefined));
      throw error;
    });
    await this.#recordRun(life, 'done');
    return reason;
  }

  async #awaitReady(life: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    const reason = await this.#readinessWaits.get(life)?.ready;
    const isNew = context.stateOf(life).ready === undefined;
    if (isNew) context.record(life, { ready: context.now() });
    if (isNew && (reason === undefined || !context.services.readiness.isInstant(life.object))) {
      context.report('ready', life.object, reason);
    }
  }

  async #delete(life: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    const { object } = life;
    const beforeRequest = isHome(object, context.services.prepared.id) ? this.#beforeLedgerNamespaceGoes : undefined;
    // A resumed run must not create a hook again after it has been cleaned up.
    if (life.hook && !isTask(life)) context.record(life, this.#withRun(life, 'done'));
    const isVirtual = context.entryOf(life).virtual;
    const deletion = isVirtual
      ? ({ result: 'absent' } as const)
      : await this.#deleter.begin(life, beforeRequest).catch((error) => this.#keepIfFailsOpen(object, error));
    this.#deletions.set(life, deletion);
    if (deletion.result === 'lingering') context.report('deleting', object);
    if (deletion.result === 'foreign') context.report('kept', object, "it does not have this stack's annotation");
    if (deletion.result === 'kept') context.report('kept', object, deletion.why, deletion.code);
    if (!isPreexisting(life)) return;
    if (deletion.result === 'lingering')
      context.record(life, { reconciled: true, deleted: undefined, ready: undefined });
    else context.record(life, deletion.result === 'kept' ? { kept: deletion.why } : { reconciled: true });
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
  async #awaitGone(life: ObjectLifecycle): Promise<void> {
    const context = this.#context;
    const { object } = life;
    const deletion = this.#deletions.get(life)!;
    if (deletion.result === 'kept') return;
    if (deletion.result === 'lingering') await this.#deleter.awaitGone(object, deletion.address, deletion.live);
    if (deletion.result === 'lingering' || deletion.result === 'deleted') context.report('gone', object);
    // A declared hook is never recorded as deleted, because it may be created again before the ledger is next written.
    const deleted =
      !isHook(object) || (context.entryOf(life).tombstone && this.#plan.lifecyclesOf(object).length === 1);
    if (isPreexisting(life))
      context.record(life, { ready: context.stateOf(life).ready ?? context.now(), ...(deleted && { deleted }) });
  }

  #withRun(life: ObjectLifecycle, progress: 'started' | 'done' | undefined): ReturnType<typeof withRunProgress> {
    return withRunProgress(this.#context.stateOf(life), life, this.#context.runOf(life)!, progress);
  }

  #recordRun(life: ObjectLifecycle, progress: 'started' | 'done'): Promise<void> {
    const before = this.#context.stateOf(life);
    this.#context.record(life, this.#withRun(life, progress));
    return this.#context.stateOf(life) === before ? Promise.resolve() : this.#context.services.ledgerWriter.flush();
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
