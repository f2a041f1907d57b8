// A release's chart is looked at again when its turn comes. If it then renders differently, the walk is stopped, the
// revision is recorded again, and a new walk resumes from the ledger, as one does after a kill.
import type { ObjectLifecycle } from '../graph/lifecycle.ts';
import type { Plan } from '../graph/plan.ts';
import { CRD } from '../kube/crd.ts';
import type { Clock } from '../model/clock.ts';
import { cached } from '../model/collections.ts';
import type { EventId } from '../model/graph.ts';
import { valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { declaredIn, isUnrendered } from '../revision/entry.ts';
import type { EntryState } from '../revision/state.ts';
import { isTask } from '../revision/task-runs.ts';
import { bestEffort } from './clients/deadline.ts';
import type { ApplyRequest, Rerendering } from './prepare/prepare-apply.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import { turnsIn } from './prepare/late-releases.ts';
import { maskedMessageOf } from './prepare/run-maskers.ts';
import { ObjectFailure } from './walk/run-events.ts';
import type { Perform, Walk } from './walk/walk.ts';

/** A Job that deletes itself this soon might end and go unseen between two walks, so it gets this long to end first. */
const BRIEF_LIFE = 30_000;

/** The turns of one run's releases, over all its walks. */
export class Turns {
  readonly #clock: Clock;
  readonly #render: ApplyRequest['atTurn'];
  readonly #closed = new AbortController();
  /** For each release whose turn has come: how many renderings a walk must have before the release may start. */
  readonly #turns = new Map<string, Promise<number>>();
  readonly #renderings: { readonly key: string; readonly rendering: Rerendering }[] = [];
  #walked = 0;
  #isDue = false;

  constructor(clock: Clock, { atTurn }: Pick<ApplyRequest, 'atTurn'>) {
    this.#clock = clock;
    this.#render = atTurn;
  }

  /** Whether the walk was stopped so that another can take its place. */
  get isDue(): boolean {
    return this.#isDue;
  }

  /** Prepares the next walk. If the new rendering is refused, its releases fail in a walk of the one before. */
  async next(prepare: (rendering: Rerendering | undefined) => Promise<PreparedRun>): Promise<PreparedRun> {
    const [walked, count] = [this.#walked, this.#renderings.length];
    this.#isDue = false;
    try {
      const prepared = await prepare(this.#renderings[count - 1]!.rendering);
      this.#walked = count;
      return prepared;
    } catch (error) {
      const refusal = Promise.reject(error as Error);
      refusal.catch(() => undefined);
      for (const { key } of this.#renderings.slice(walked)) this.#turns.set(key, refusal);
      return prepare(this.#renderings[walked - 1]?.rendering);
    }
  }

  /** Adds the turns to what a walk performs. `stop` ends that walk. */
  around(
    prepared: PreparedRun,
    states: readonly EntryState[],
    walk: Walk,
    perform: Perform,
    stop: () => void,
  ): Perform {
    const turns = turnsIn(prepared);
    if (turns.size === 0) return perform;
    const jobs = new BriefJobs(prepared.layout.plan);
    const take = async (owner: KubeObject, isRendered: boolean): Promise<void> => {
      const crds = declaredIn(
        prepared.revision.entries.filter(({ object }, at) => object.type === CRD && states[at]!.ready),
      );
      const needed = await cached(this.#turns, owner.key, () => this.#rerender(owner, crds)).catch((error) => {
        throw new ObjectFailure(owner, maskedMessageOf(prepared, error), { cause: error });
      });
      if (needed <= this.#walked) {
        if (isRendered) return;
        throw new ObjectFailure(owner, 'this revision was recorded before its chart could be rendered');
      }
      await bestEffort(this.#clock, BRIEF_LIFE, jobs.ended());
      if (walk.ended.aborted) return;
      this.#isDue = true;
      stop();
    };
    return (event) => {
      const entry = turns.get(event);
      return entry ? take(entry.object, !isUnrendered(entry)) : jobs.noting(event, perform(event));
    };
  }

  close(): void {
    this.#closed.abort();
  }

  async #rerender(owner: KubeObject, crds: readonly KubeObject[]): Promise<number> {
    const rendering = await this.#render?.(owner, crds, this.#closed.signal);
    return rendering ? this.#renderings.push({ key: owner.key, rendering }) : 0;
  }
}

/** Follows the Jobs of a walk that delete themselves as soon as they end. */
class BriefJobs {
  readonly #lifecycles = new Map<EventId | undefined, ObjectLifecycle>();
  readonly #running = new Set<ObjectLifecycle>();
  readonly #waiting: (() => void)[] = [];

  constructor({ lifecycles }: Plan) {
    for (const lifecycle of lifecycles.filter(isTask)) {
      const seconds = valueAt(lifecycle.object.body, 'spec', 'ttlSecondsAfterFinished');
      if (typeof seconds !== 'number' || seconds * 1000 > BRIEF_LIFE) continue;
      this.#lifecycles.set(lifecycle.applied, lifecycle).set(lifecycle.ready, lifecycle);
    }
  }

  noting(event: EventId, work: Promise<void> | undefined): Promise<void> | undefined {
    const lifecycle = this.#lifecycles.get(event);
    if (!lifecycle || !work) return work;
    this.#running.add(lifecycle);
    if (event !== lifecycle.ready) return work;
    return work.finally(() => {
      this.#running.delete(lifecycle);
      if (this.#running.size === 0) for (const resolve of this.#waiting.splice(0)) resolve();
    });
  }

  /** Resolves when none is running. */
  async ended(): Promise<void> {
    while (this.#running.size > 0) await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }
}
