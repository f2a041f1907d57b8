import { strategyOf } from '../../deployers/eno/annotations.ts';
import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { stands, START, type Life } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import type { EventId } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { isHome } from '../../model/stack.ts';
import { fingerprintOf } from '../../revision/fingerprint.ts';
import { isTask, withRun } from '../../revision/task-runs.ts';
import { maskedMessageOf, sentenceMaskerFor } from '../prepare/run-maskers.ts';
import { Failure } from '../walk/run-events.ts';
import type { Walk } from '../walk/walk.ts';
import { Remover, type Deletion } from './deleter.ts';
import type { Scene } from './run-context.ts';
import { trackArrival, type Arrival } from './wait-for-ready.ts';
import { Writer } from './writer.ts';

/** Maps each event of a plan to the object lifecycle that it belongs to. */
export function livesByEvent({ lives }: Plan): Map<EventId, Life> {
  const byEvent = new Map<EventId, Life>();
  for (const life of lives) {
    for (const event of [life.applied, life.admitted, life.ready, life.removal?.deleting, life.removal?.gone]) {
      if (event !== undefined && event !== START) byEvent.set(event, life);
    }
  }
  return byEvent;
}

/** Carries out each event of a plan on the cluster, and records the result in the ledger. */
export class Performer {
  readonly #scene: Scene;
  readonly #plan: Plan;
  readonly #walk: Walk;
  readonly #lives: ReadonlyMap<EventId, Life>;
  readonly #remover: Remover;
  readonly #writer: Writer;
  readonly #arrivals = new Map<Life, Arrival>();
  readonly #deletions = new Map<Life, Deletion>();
  readonly #beforeHomeGoes: () => Promise<void>;

  constructor(scene: Scene, plan: Plan, walk: Walk, beforeHomeGoes: () => Promise<void>) {
    this.#scene = scene;
    this.#plan = plan;
    this.#walk = walk;
    this.#lives = livesByEvent(plan);
    this.#remover = new Remover(scene);
    this.#writer = new Writer(scene, this.#remover);
    this.#beforeHomeGoes = beforeHomeGoes;
  }

  perform(event: EventId): Promise<void> | undefined {
    const life = this.#lives.get(event);
    return life && this.#step(event, life)?.catch((error) => Promise.reject(this.#blame(life, error)));
  }

  #step(event: EventId, life: Life): Promise<void> | undefined {
    switch (this.#plan.events[event]!.step) {
      case 'applied':
        return this.#apply(life);
      case 'admitted':
        return this.#arrivals.get(life)?.admitted;
      case 'ready':
        return this.#awaitReady(life);
      case 'deleting':
        return this.#delete(life);
      default:
        return this.#awaitGone(life);
    }
  }

  async #apply(life: Life): Promise<void> {
    const scene = this.#scene;
    const { object } = life;

    const written = scene.entryOf(life).virtual ? undefined : await this.#writer.write(life);
    const isRewritten = written !== undefined && !written.wasUnchanged;
    const ready = life.ready === undefined ? (scene.stateOf(life).ready ?? scene.now()) : undefined;
    const fingerprint =
      written && !life.hook ? (written.fingerprint ?? fingerprintOf(object, written.live)) : undefined;
    scene.record(life, { reconciled: true, fingerprint, ...((isRewritten || ready) && { ready }) });
    if (!scene.entryOf(life).virtual) scene.report(isRewritten ? 'applied' : 'unchanged', object);
    if (!written || life.ready === undefined) return;

    const assess = await scene.tools.judge.assessorOf(object);
    if (isTask(life) && isRewritten) void this.#recordRun(life, 'started').catch((error) => this.#walk.fail(error));
    const { admitted, ready: arrived } = trackArrival(scene, life, written, assess);
    if (scene.reasons.has(object)) scene.record(life, { ready: undefined });
    const recorded = isTask(life) ? this.#recordingEnd(life, arrived) : arrived;
    const blamed = recorded.catch((error) => Promise.reject(this.#blame(life, error)));
    // A failure stops the walk at once, even while the object's ready event still waits for other gates.
    blamed.catch((error) => this.#walk.fail(error));
    this.#arrivals.set(life, {
      admitted: Promise.race([
        admitted,
        blamed.then(
          () => {},
          () => {},
        ),
      ]),
      ready: blamed,
    });
  }

  /** A Job's completion is stored before anything that waits for it starts, so that the Job never runs twice. */
  async #recordingEnd(life: Life, arrived: Promise<string>): Promise<string> {
    const reason = await arrived.catch((error) => {
      if (error instanceof Failure) this.#scene.record(life, this.#withRun(life, undefined));
      throw error;
    });
    await this.#recordRun(life, 'done');
    return reason;
  }

  async #awaitReady(life: Life): Promise<void> {
    const scene = this.#scene;
    const reason = await this.#arrivals.get(life)?.ready;
    const isNews = scene.stateOf(life).ready === undefined;
    if (isNews) scene.record(life, { ready: scene.now() });
    if (isNews && (reason === undefined || !scene.tools.judge.isInstant(life.object))) {
      scene.report('ready', life.object, reason);
    }
  }

  async #delete(life: Life): Promise<void> {
    const scene = this.#scene;
    const { object } = life;
    const lastAct = isHome(object, scene.tools.prepared.id) ? this.#beforeHomeGoes : undefined;
    // A resumed run must not create a hook again after it has been cleaned up.
    if (life.hook && !isTask(life)) scene.record(life, this.#withRun(life, 'done'));
    const isVirtual = scene.entryOf(life).virtual;
    const deletion = isVirtual
      ? ({ result: 'absent' } as const)
      : await this.#remover.begin(life, lastAct).catch((error) => this.#keepIfFailsOpen(object, error));
    this.#deletions.set(life, deletion);
    if (deletion.result === 'lingering') scene.report('deleting', object);
    if (deletion.result === 'foreign') scene.report('kept', object, "it does not have this stack's annotation");
    if (deletion.result === 'kept') scene.report('kept', object, deletion.why, deletion.code);
    if (!stands(life)) return;
    if (deletion.result === 'lingering') scene.record(life, { reconciled: true, deleted: undefined, ready: undefined });
    else scene.record(life, deletion.result === 'kept' ? { kept: deletion.why } : { reconciled: true });
  }

  /** The tombstone stays in the ledger for the next run. A teardown has no next run, so there the error is thrown. */
  #keepIfFailsOpen(object: KubeObject, error: unknown): Deletion {
    if (this.#scene.tools.prepared.operation === 'delete' || strategyOf(object) === 'foreground') throw error;
    const why = `it fails open, and the next run tries again: ${this.#scene.tolerate(object, error)}`;
    return { result: 'kept', why, code: 'fails-open' };
  }

  /**
   * A tombstone is ready once its deletion is confirmed. Its readiness expressions could never pass, so they are not
   * evaluated.
   */
  async #awaitGone(life: Life): Promise<void> {
    const scene = this.#scene;
    const { object } = life;
    const deletion = this.#deletions.get(life)!;
    if (deletion.result === 'kept') return;
    if (deletion.result === 'lingering') await this.#remover.awaitGone(object, deletion.address, deletion.live);
    if (deletion.result === 'lingering' || deletion.result === 'deleted') scene.report('gone', object);
    // A declared hook is never recorded as deleted, because it may be created again before the ledger is next written.
    const deleted = !isHook(object) || (scene.entryOf(life).tombstone && this.#plan.livesOf(object).length === 1);
    if (stands(life))
      scene.record(life, { ready: scene.stateOf(life).ready ?? scene.now(), ...(deleted && { deleted }) });
  }

  #withRun(life: Life, progress: 'started' | 'done' | undefined): ReturnType<typeof withRun> {
    return withRun(this.#scene.stateOf(life), life, this.#scene.runOf(life)!, progress);
  }

  #recordRun(life: Life, progress: 'started' | 'done'): Promise<void> {
    const before = this.#scene.stateOf(life);
    this.#scene.record(life, this.#withRun(life, progress));
    return this.#scene.stateOf(life) === before ? Promise.resolve() : this.#scene.tools.recorder.flush();
  }

  #blame({ object }: Life, error: unknown): Error {
    const { prepared } = this.#scene.tools;
    const failure =
      error instanceof Failure
        ? error
        : new Failure(object, maskedMessageOf(prepared, error, object), { cause: error });
    failure.message = sentenceMaskerFor(prepared)(failure.message);
    return failure;
  }
}
