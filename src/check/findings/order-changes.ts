import { ruleForAnnotation } from '../../deployers/contract/annotation-rule.ts';
import type { StackOrder } from '../../deployers/contract/deployer.ts';
import { ALL_DEPLOYERS, DEPLOYERS } from '../../deployers/index.ts';
import { isPreexisting, START } from '../../graph/lifecycle.ts';
import { isFluxObject } from '../../kube/gitops-types.ts';
import { cached, groupBy, pushTo } from '../../model/collections.ts';
import type { BarrierName, DeployStep, EventId, Gate, Phase } from '../../model/graph.ts';
import { toJsonText, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { allStacks, type DeployerName, type Stack } from '../../model/stack.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import { reach, type Progress } from '../../prove/progress.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';
import { positionOf } from './deploy-steps.ts';

/** Waits that a change adds or drops: each of `objects` waits, or waited, for each object of one of the two lists. */
export interface Reordering {
  readonly phase: Phase;
  readonly deployer: DeployerName;
  readonly objects: readonly KubeObject[];
  readonly nowWaitsFor: readonly KubeObject[];
  readonly noLongerWaitsFor: readonly KubeObject[];
  /**
   * How the objects stood to `nowWaitsFor` before. `absent` means that one side had no part in the phase, and `after`
   * that they followed them without waiting until they were done.
   */
  readonly formerly?: 'together' | 'reversed' | 'absent' | 'after';
  /** Whether the wait that is added, or the only part that is dropped, is for the others to be ready or gone. */
  readonly waitsUntilDone: boolean;
  /** The objects of either side whose order annotations or `dependsOn` differ, with the step that they were in. */
  readonly moved: readonly { readonly object: KubeObject; readonly from?: BarrierName }[];
}

interface AnalysedTree {
  readonly root: Stack;
  readonly analysis: PhaseAnalysis;
}

/** The waits that an object gains and loses. `tightened` and `loosened` change between "is sent" and "is done". */
type WaitChange = Readonly<Record<'gained' | 'lost' | 'tightened' | 'loosened', readonly KubeObject[]>> & {
  readonly waitsUntilDone: boolean;
};

type Line = Pick<Reordering, 'objects' | 'formerly' | 'waitsUntilDone'> & { readonly others: readonly KubeObject[] };

/** Sets of awaited objects are bit sets. This many objects are traced at a time, which bounds the memory. */
const TRACED_AT_ONCE = 2048;

const ORDER_RULES = ALL_DEPLOYERS.flatMap(({ validation }) =>
  validation.annotations.filter((rule) => rule.affectsOrder),
);

/** Compares the declared order of two revisions. X waits for Y if no schedule sends X before it has sent Y. */
export function reorderings(before: AnalysedTree, after: AnalysedTree): Reordering[] {
  const [was, is] = [new DeclaredOrder(before), new DeclaredOrder(after)];
  const common = [...is.objects.values()].filter(
    (object) => was.objects.has(object.key) && !was.isStuck(object) && !is.isStuck(object),
  );
  const changes = changesAmong(common, was, is);
  const dropped = new Map(
    changes.flatMap(({ objects, lost }) => {
      const set = new Set(lost);
      return objects.map((object) => [object, set]);
    }),
  );
  const formerlyOf = (waiter: KubeObject, awaited: KubeObject): Reordering['formerly'] => {
    if (!was.takesPart(waiter) || !was.takesPart(awaited)) return 'absent';
    return dropped.get(awaited)?.has(waiter) ? 'reversed' : 'together';
  };

  // Objects that the same others have stopped waiting for stood alike to everything that they now wait for.
  const droppedBy = new Map<KubeObject, number[]>();
  changes.forEach(({ lost }, index) => lost.forEach((object) => pushTo(droppedBy, object, index)));
  const lines = changes.flatMap(({ objects, gained, lost, tightened, loosened, waitsUntilDone }): Line[] => {
    const groups = groupBy(objects, (object) => `${was.takesPart(object)} ${droppedBy.get(object)?.join()}`);
    const added = [...groups.values()].flatMap((alike) =>
      [...groupBy(gained, (awaited) => formerlyOf(alike[0]!, awaited))].map(([formerly, others]) => ({
        objects: alike,
        others,
        formerly,
        waitsUntilDone,
      })),
    );
    return [
      ...added,
      { objects, others: tightened, formerly: 'after', waitsUntilDone: true },
      { objects, others: lost, waitsUntilDone: false },
      { objects, others: loosened, waitsUntilDone: true },
    ];
  });

  const merged = groupBy(
    lines.filter(({ others }) => others.length > 0),
    ({ others, formerly, waitsUntilDone }) => toJsonText([formerly, waitsUntilDone, others.map(({ key }) => key)]),
  );
  const found = [...merged.values()].map((same): Reordering => {
    const { others, formerly, waitsUntilDone } = same[0]!;
    const objects = same.flatMap((line) => line.objects);
    const moved = [...objects, ...others].filter(
      (object) => statedOrderOf(object) !== statedOrderOf(was.objects.get(object.key)!),
    );
    return {
      phase: after.analysis.phase,
      deployer: is.deployerOf(objects[0]!),
      objects,
      nowWaitsFor: formerly ? others : [],
      noLongerWaitsFor: formerly ? [] : others,
      formerly,
      waitsUntilDone,
      moved: moved.map((object) => ({ object, from: was.stepOf(object)?.name })),
    };
  });
  return found.sort((a, b) => Number(!a.formerly) - Number(!b.formerly));
}

/** Returns each change, with the objects that share it. */
function changesAmong(
  objects: readonly KubeObject[],
  was: DeclaredOrder,
  is: DeclaredOrder,
): (WaitChange & { objects: KubeObject[] })[] {
  const parts = new Map<string, WaitChange>();
  const partsOf = new Map<KubeObject, string[]>();
  for (let first = 0; first < objects.length; first += TRACED_AT_ONCE) {
    const traced = objects.slice(first, first + TRACED_AT_ONCE);
    const [earlier, later] = [was.trace(traced), is.trace(traced)];
    const scopes = new Map<string, bigint>();
    traced.forEach((object, index) =>
      scopes.set(is.scopeOf(object), (scopes.get(is.scopeOf(object)) ?? 0n) | sentBit(index)),
    );
    const membersOf = (bits: bigint): KubeObject[] => traced.filter((_, index) => bits & sentBit(index));
    for (const object of objects) {
      const [old, now] = [earlier(object), later(object)];
      const scope = scopes.get(is.scopeOf(object)) ?? 0n;
      if (old === now || !scope) continue;
      const [wasDone, isDone, kept] = [old >> 1n, now >> 1n, scope & old & now];
      const sets = [scope & now & ~old, scope & old & ~now, kept & isDone & ~wasDone, kept & wasDone & ~isDone];
      if (!sets.some(Boolean)) continue;
      const waitsUntilDone = !(sets[0]! & ~isDone);
      const key = [first, waitsUntilDone, ...sets.map((bits) => bits.toString(32))].join();
      cached(parts, key, () => {
        const [gained = [], lost = [], tightened = [], loosened = []] = sets.map(membersOf);
        return { gained, lost, tightened, loosened, waitsUntilDone };
      });
      pushTo(partsOf, object, key);
    }
  }
  return [...groupBy(partsOf.keys(), (object) => partsOf.get(object)!.join(' ')).values()].map((same) => {
    const own = partsOf.get(same[0]!)!.map((key) => parts.get(key)!);
    return {
      objects: same,
      gained: own.flatMap(({ gained }) => gained),
      lost: own.flatMap(({ lost }) => lost),
      tightened: own.flatMap(({ tightened }) => tightened),
      loosened: own.flatMap(({ loosened }) => loosened),
      waitsUntilDone: own.every(({ waitsUntilDone }) => waitsUntilDone),
    };
  });
}

/** Each traced object has two bits: this one for being sent, and the next for being ready or gone. */
function sentBit(index: number): bigint {
  return 1n << BigInt(2 * index);
}

export function orderAnnotationsOf({ annotations }: KubeObject): [key: string, value: string][] {
  return Object.entries(annotations).filter(([key]) => ruleForAnnotation(ORDER_RULES, key));
}

function statedOrderOf(object: KubeObject): string {
  return toJsonText([orderAnnotationsOf(object).sort(), valueAt(object.body, 'spec', 'dependsOn')]);
}

/** The gates of one phase that are not needs. */
class DeclaredOrder {
  readonly objects = new Map<string, KubeObject>();
  readonly #analysis: PhaseAnalysis;
  readonly #stacks = new Map<string, Stack>();
  readonly #progress: Progress;

  constructor({ root, analysis }: AnalysedTree) {
    const { events, gates } = analysis.plan;
    this.#analysis = analysis;
    for (const stack of allStacks([root])) {
      for (const object of stack.objects) {
        this.objects.set(object.key, object);
        this.#stacks.set(object.key, stack);
      }
    }
    const isOrder = ({ event: id, on, reason }: Gate): boolean => {
      const [event, awaited] = [events[id]!, events[on[0] ?? START]!.object];
      const isNextBatch = reason.within && event.step === 'barrier' && event.within === reason.within;
      return reason.kind !== 'need' && !(isNextBatch && awaited && this.#orderOf(awaited)?.ordersStepsOnly);
    };
    this.#progress = reach(new GateIndex(events.length, gates.filter(isOrder)));
  }

  deployerOf({ key }: KubeObject): DeployerName {
    return this.#stacks.get(key)!.deployer;
  }

  /** Waves are local to a stack, while `dependsOn` reaches across them. */
  scopeOf(object: KubeObject): string {
    const isShared = this.#orderOf(object)?.ordersAcrossStacks?.(object);
    return isShared ? this.deployerOf(object) : `${this.#stacks.get(object.key)!.owner?.key}`;
  }

  takesPart(object: KubeObject): boolean {
    return this.#eventsOf(object).sent !== undefined;
  }

  /** Whether the declared order alone holds the object back for ever. A finding reports that. */
  isStuck(object: KubeObject): boolean {
    return !this.#progress.has(this.#eventsOf(object).sent ?? START);
  }

  stepOf(object: KubeObject): DeployStep | undefined {
    const { sent } = this.#eventsOf(object);
    return sent === undefined ? undefined : positionOf(this.#analysis, sent)?.reason.within;
  }

  /** Returns a function that gives the bits of those traced events without which an object cannot be sent. */
  trace(traced: readonly KubeObject[]): (object: KubeObject) => bigint {
    const { network, schedule } = this.#progress;
    const own = new Map<EventId | undefined, bigint>();
    traced.forEach((object, index) => {
      const { sent, done } = this.#eventsOf(object);
      own.set(sent, sentBit(index)).set(done, (done === sent ? 3n : 2n) * sentBit(index));
    });
    // An event starts with every bit set, and loses those that some schedule does without.
    const needed = new Array<bigint>(network.size).fill(-1n);
    const isAny = ({ on, count }: Gate): boolean => count < on.length;
    const hasChoices = network.gates.some(isAny);
    for (let hasChanged = true; hasChanged;) {
      hasChanged = false;
      for (const event of schedule) {
        let bits = own.get(event) ?? 0n;
        for (const gate of network.gatesOf(event)) {
          // An order waits for all of a gate's inputs or, where a deletion has several causes, for any one.
          const inputs = gate.on.map((input) => needed[input]!);
          bits |= isAny(gate) ? inputs.reduce((a, b) => a & b) : inputs.reduce((a, b) => a | b, 0n);
        }
        hasChanged ||= hasChoices && bits !== needed[event];
        needed[event] = bits;
      }
    }
    return (object) => {
      const { sent } = this.#eventsOf(object);
      return sent === undefined ? 0n : needed[sent]! ^ (own.get(sent) ?? 0n);
    };
  }

  #orderOf(object: KubeObject): StackOrder | undefined {
    const { order } = DEPLOYERS[this.deployerOf(object)];
    return 'planTree' in order ? undefined : order;
  }

  /** Returns the event at which the phase first applies or deletes an object, and the one at which that is done. */
  #eventsOf(object: KubeObject): { sent?: EventId; done?: EventId } {
    const lifecycles = this.#analysis.plan.lifecyclesOf(object);
    const written = lifecycles.find((lifecycle) => !isPreexisting(lifecycle));
    if (!written) return { sent: lifecycles[0]?.removal?.deleting, done: lifecycles[0]?.removal?.gone };
    // `dependsOn` delays a Kustomization's reconciliation, not its creation.
    const sent = (isFluxObject(object) ? written.ready : undefined) ?? written.applied;
    return { sent, done: this.#analysis.phase === 'teardown' ? undefined : written.ready };
  }
}
