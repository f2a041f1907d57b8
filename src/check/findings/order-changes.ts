import { ruleForAnnotation } from '../../deployers/contract/annotation-rule.ts';
import { ALL_DEPLOYERS } from '../../deployers/index.ts';
import { cached, groupBy, pushTo } from '../../model/collections.ts';
import type { BarrierName, Phase } from '../../model/graph.ts';
import { toJsonText, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { DeployerName } from '../../model/stack.ts';
import { DeclaredOrder, sentBit, type AnalysedTree } from './declared-order.ts';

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

export function orderAnnotationsOf({ annotations }: KubeObject): [key: string, value: string][] {
  return Object.entries(annotations).filter(([key]) => ruleForAnnotation(ORDER_RULES, key));
}

function statedOrderOf(object: KubeObject): string {
  return toJsonText([orderAnnotationsOf(object).sort(), valueAt(object.body, 'spec', 'dependsOn')]);
}
