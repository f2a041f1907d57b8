import { setMaxListeners } from 'node:events';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { buildRunGraph, type RunGraph } from '../../engine/prepare/run-graph.ts';
import { Walk } from '../../engine/walk/walk.ts';
import { range } from '../../model/collections.ts';
import type { EventId } from '../../model/graph.ts';
import { anyOf, type Need } from '../../model/need.ts';
import { fullNameOf } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import { KnownNeeds } from './known-needs.ts';
import { LEARNED } from './search/install-evidence.ts';
import { isReadyEvent, objectOf, type FoundNeed } from './search/trials.ts';
import { TrialObjects, type Pass } from './trial-objects.ts';

/** How long nothing may happen before a wait is given up that is expected to end, such as one for pods to stop. */
export const LONG_WAIT = 180_000;

/** An install that is under way. */
interface Install {
  readonly times: ReadonlyMap<EventId, number>;
  readonly giveBack: () => void;
}

interface InstallOptions {
  readonly withheld: readonly number[];
  /** These count as ready only once they have their finalizers. */
  readonly held?: readonly number[];
}

/** How long a server must stay ready, at most. */
const STEADY_FOR = 2000;

/** Brings the objects of an experiment up and takes them down, by walking the graph of their needs. */
export class TrialRuns {
  readonly objects: TrialObjects;
  /** The finalizers that had to be removed, as sentences. */
  readonly released = new Set<string>();
  /** How long nothing may happen before an object counts as stuck. */
  settle: number;
  /** What objects were found to need in order to go away. The search adds to it. */
  deletionNeeds: readonly FoundNeed[] = [];
  readonly #clients: Clients;
  readonly #prepared: PreparedRun;
  readonly #known: KnownNeeds;
  readonly #installNetwork: GateIndex;
  readonly #failure = new AbortController();
  readonly #stop: AbortSignal;
  #teardown: { readonly needs: number; readonly graph: RunGraph } | undefined;

  constructor(clients: Clients, prepared: PreparedRun, settle: number, signal: AbortSignal) {
    this.#clients = clients;
    this.#prepared = prepared;
    this.settle = settle;
    this.#stop = AbortSignal.any([signal, this.#failure.signal]);
    setMaxListeners(0, this.#stop);
    this.objects = new TrialObjects(clients, prepared, this.#stop, (error) => this.#failure.abort(error));
    this.#known = new KnownNeeds(prepared.layout.plan.input.knowledge, this.objects.all);
    this.#installNetwork = new GateIndex(2 * this.objects.all.length, this.#known.applyGates());
  }

  /** Waits until `isDone`, or until there has been no progress for `patience`. `onPause` hears of each pause. */
  async waitFor(isDone: () => boolean, patience: number, onPause?: (length: number) => void): Promise<boolean> {
    const { clock } = this.#clients;
    while (!isDone()) {
      const start = clock.now();
      if (!(await this.objects.nextProgress(this.#stop, patience))) return isDone();
      onPause?.(clock.now() - start);
    }
    return true;
  }

  areGone(objects: readonly number[]): () => boolean {
    return () => !objects.some((object) => this.objects.isPresent(object));
  }

  /** Whether the object is known, or was found, to need another until it is gone. */
  needsOthersToGo(subject: number): boolean {
    const isFound = this.deletionNeeds.some((need) => need.subject === subject && need.state !== 'gone');
    return isFound || this.#known.deletionOf(subject).known.length > 0;
  }

  /** Applies what is missing and not withheld, for as long as `observe` lasts. */
  installing<T>({ withheld, held = [] }: InstallOptions, observe: (install: Install) => Promise<T>): Promise<T> {
    const { objects } = this;
    const [waiting, times] = [new Set(withheld), new Map<EventId, number>()];
    let release = (): void => {};
    const givenBack = new Promise<void>((resolve) => (release = resolve));
    const perform = async (event: EventId, pass: Pass): Promise<void> => {
      const object = objectOf(event);
      if (isReadyEvent(event)) {
        const since = await objects.untilReady(object, pass, Math.min(STEADY_FOR, this.settle / 2));
        if (held.includes(object)) await objects.untilHeld(object, pass);
        times.set(event, since);
      } else {
        if (waiting.has(object)) await givenBack;
        if (pass.signal.aborted) return;
        await objects.create(object, pass);
        times.set(event, this.#clients.clock.now());
      }
      objects.noteProgress();
    };
    const giveBack = (): void => {
      waiting.clear();
      release();
    };
    return this.#walking(this.#installNetwork, perform, () => observe({ times, giveBack }), release);
  }

  /** Deletes objects in the order of their needs, for as long as `observe` lasts. */
  deleting<T>(members: readonly number[], observe: () => Promise<T>): Promise<T> {
    const { objects } = this;
    const { network, plan } = this.#teardownGraph();
    const numbers = new Map(members.map((member) => [objects.all[member], member]));
    const perform = (event: EventId, pass: Pass): Promise<void> | undefined => {
      const { step, object } = plan.events[event]!;
      const member = numbers.get(object);
      if (member === undefined || step === 'barrier') return undefined;
      return step === 'deleting' ? objects.delete(member, pass) : objects.untilGone(member, pass);
    };
    return this.#walking(network, perform, observe);
  }

  /** Deletes objects, and leaves those that stick. Those with finalizers go first, while their operators are there. */
  async remove(members: readonly number[]): Promise<void> {
    const { objects } = this;
    const [chosen, early, late] = [new Set(members), [] as number[], [] as number[]];
    for (const member of members.filter((each) => objects.isPresent(each))) {
      const earlier = this.#goneFirst(member).filter((other) => objects.isPresent(other));
      // Such as a claim that a pod which stays has mounted.
      if (!objects.isHeld(member) && earlier.some((other) => !chosen.has(other))) continue;
      (objects.isHeld(member) && earlier.length === 0 ? early : late).push(member);
    }
    if (early.length > 0) await this.deleting(early, () => this.waitFor(this.areGone(early), this.settle));
    if (late.length === 0) return;
    await this.deleting(late, async () => {
      if (await this.waitFor(this.areGone(late), this.settle)) return;
      if (!late.some((member) => objects.isHeld(member))) await this.waitFor(this.areGone(late), LONG_WAIT);
    });
  }

  /** Deletes everything but the Namespaces and CRDs. What sticks gets the others back, and at last loses its finalizers. */
  async clear(): Promise<void> {
    const { objects } = this;
    const members = range(objects.size);
    const done = new Set<number>();
    for (;;) {
      await this.remove(members);
      if (await this.waitFor(this.areGone(members), this.settle)) return;
      const stuck = members.filter((member) => objects.isPresent(member));
      for (const member of stuck) done.add(member);
      await this.installing({ withheld: [...done] }, () =>
        this.deleting(stuck, () => this.waitFor(this.areGone(stuck), 3 * this.settle)),
      );
      if (stuck.every((member) => objects.isPresent(member))) await this.#force(stuck);
    }
  }

  async #force(stuck: readonly number[]): Promise<void> {
    const { objects } = this;
    const requests = new Requests(this.#clients, { signal: this.#stop });
    const isGone = await this.deleting(stuck, async () => {
      for (const member of stuck) {
        const names = await objects.release(member, requests);
        if (names.length > 0) this.released.add(`${fullNameOf(objects.all[member]!)}: ${listed(names)}`);
      }
      return this.waitFor(() => stuck.some((member) => !objects.isPresent(member)), LONG_WAIT);
    });
    if (!isGone) throw new Error(`${listed(stuck.map((each) => fullNameOf(objects.all[each]!)))} cannot be deleted.`);
  }

  #goneFirst(subject: number): number[] {
    const found = this.deletionNeeds.filter((need) => need.subject === subject && need.state === 'gone');
    return [...this.#known.deletionOf(subject).goneFirst, ...found.flatMap(({ targets }) => targets)];
  }

  /** The engine's teardown, with the needs that have been found, unless they make it a deadlock. */
  #teardownGraph(): RunGraph {
    const { deletionNeeds } = this;
    if (this.#teardown?.needs === deletionNeeds.length) return this.#teardown.graph;
    const { id, revision: contents, layout } = this.#prepared;
    const { knowledge } = layout.plan.input;
    const objectAt = (object: number): Need['subject'] => this.objects.all[object]!;
    const graphWith = (found: readonly FoundNeed[]): RunGraph => {
      const needs = found.map(({ subject, targets, state }): Need => {
        return { subject: objectAt(subject), to: 'delete', ...anyOf(targets.map(objectAt), state), reason: LEARNED };
      });
      const withFound = { ...knowledge, needs: [...knowledge.needs, ...needs] };
      return buildRunGraph({ id, contents, knowledge: withFound }, 'delete');
    };
    const graph = graphWith(deletionNeeds);
    this.#teardown = { needs: deletionNeeds.length, graph: graph.deadlocks.length === 0 ? graph : graphWith([]) };
    return this.#teardown.graph;
  }

  /** No request of the walk is in flight once this has returned. */
  async #walking<T>(
    network: GateIndex,
    perform: (event: EventId, pass: Pass) => Promise<void> | undefined,
    observe: () => Promise<T>,
    onEnd?: () => void,
  ): Promise<T> {
    this.#stop.throwIfAborted();
    const walk = new Walk(network, range(network.size), this.#clients.clock);
    const signal = walk.ended;
    setMaxListeners(0, signal);
    const pass = { requests: new Requests(this.#clients, { signal }), signal };
    const [end, work] = [new AbortController(), [] as Promise<void>[]];
    const start = (event: EventId): Promise<void> | undefined => {
      const started = perform(event, pass);
      if (started) work.push(started.catch((error) => void (signal.aborted || this.#failure.abort(error))));
      return started;
    };
    void walk.run(start, end.signal);
    try {
      return await observe();
    } finally {
      end.abort();
      onEnd?.();
      await Promise.all(work);
    }
  }
}
