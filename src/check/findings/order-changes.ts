import { ruleForAnnotation } from '../../deployers/contract/annotation-rule.ts';
import type { StackOrder } from '../../deployers/contract/deployer.ts';
import { ALL_DEPLOYERS, DEPLOYERS } from '../../deployers/index.ts';
import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import { isFluxObject } from '../../kube/gitops-types.ts';
import { groupBy } from '../../model/collections.ts';
import type { DeployStep, EventId, Phase } from '../../model/graph.ts';
import { toJsonText, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { allStacks, type DeployerName, type Stack } from '../../model/stack.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';
import { positionOf } from './deploy-steps.ts';

export interface Reordering {
  readonly phase: Phase;
  readonly deployer: DeployerName;
  readonly objects: readonly KubeObject[];
  readonly nowWaitsFor: readonly KubeObject[];
  readonly noLongerWaitsFor: readonly KubeObject[];
  /** Whether nothing kept them in order with `nowWaitsFor` before, in either direction. */
  readonly wereTogether: boolean;
}

interface AnalysedTree {
  readonly root: Stack;
  readonly analysis: PhaseAnalysis;
}

const ORDER_RULES = ALL_DEPLOYERS.flatMap(({ validation }) =>
  validation.annotations.filter((rule) => rule.affectsOrder),
);

/** Compares the declared order of two revisions, around each object whose order annotations differ. */
export function reorderings(before: AnalysedTree, after: AnalysedTree): Reordering[] {
  const [was, is] = [new DeclaredOrder(before), new DeclaredOrder(after)];
  const common = [...is.objects.values()].filter(({ key }) => was.objects.has(key));
  const changeOf = (object: KubeObject): [string, string] => [
    orderAnnotationsOf(was.objects.get(object.key)!),
    orderAnnotationsOf(object),
  ];
  const changed = new Set(common.filter((object) => new Set(changeOf(object)).size > 1));
  const moves = groupBy(changed, (object) => toJsonText([is.scopeOf(object), object.type, changeOf(object)]));

  const found = [...moves.values()].flatMap((objects): Reordering[] => {
    const [{ key }] = objects as [KubeObject];
    const moved = new Set(objects);
    const [oldEarlier, oldLater, newEarlier, newLater] = [...was.around(key), ...is.around(key)];
    const only = (these: Set<string>, notThose: Set<string>): KubeObject[] =>
      common.filter((other) => these.has(other.key) && !notThose.has(other.key) && !moved.has(other));
    const unchanged = (others: KubeObject[]): KubeObject[] => others.filter((other) => !changed.has(other));
    const none = {
      phase: after.analysis.phase,
      deployer: is.deployerOf(objects[0]!),
      nowWaitsFor: [],
      noLongerWaitsFor: [],
    };
    const [awaited, waiting] = [only(newEarlier, oldEarlier), unchanged(only(newLater, oldLater))];
    return [
      { ...none, objects, nowWaitsFor: awaited, wereTogether: !awaited.some((other) => oldLater.has(other.key)) },
      { ...none, objects, noLongerWaitsFor: only(oldEarlier, newEarlier), wereTogether: false },
      {
        ...none,
        objects: waiting,
        nowWaitsFor: objects,
        wereTogether: !waiting.some((other) => oldEarlier.has(other.key)),
      },
      { ...none, objects: unchanged(only(oldLater, newLater)), noLongerWaitsFor: objects, wereTogether: false },
    ].filter((one) => one.objects.length > 0 && one.nowWaitsFor.length + one.noLongerWaitsFor.length > 0);
  });
  return joined(found);
}

function orderAnnotationsOf({ annotations, body }: KubeObject): string {
  const stated = Object.entries(annotations).filter(([key]) => ruleForAnnotation(ORDER_RULES, key));
  return toJsonText([stated.sort(), valueAt(body, 'spec', 'dependsOn')]);
}

function joined(reorderings: readonly Reordering[]): Reordering[] {
  const keys = (objects: readonly KubeObject[]): string[] => objects.map(({ key }) => key);
  const byTargets = groupBy(reorderings, (one) =>
    toJsonText([keys(one.nowWaitsFor), keys(one.noLongerWaitsFor), one.wereTogether]),
  );
  const wide = [...byTargets.values()].map((same) => ({
    ...same[0]!,
    objects: same.flatMap(({ objects }) => objects),
  }));
  const byObjects = groupBy(wide, (one) =>
    toJsonText([keys(one.objects), one.nowWaitsFor.length > 0, one.wereTogether]),
  );
  return [...byObjects.values()].map((same) => ({
    ...same[0]!,
    nowWaitsFor: same.flatMap(({ nowWaitsFor }) => nowWaitsFor),
    noLongerWaitsFor: same.flatMap(({ noLongerWaitsFor }) => noLongerWaitsFor),
  }));
}

/** The gates of one phase that are not needs. */
class DeclaredOrder {
  readonly objects = new Map<string, KubeObject>();
  readonly #analysis: PhaseAnalysis;
  readonly #stacks = new Map<KubeObject, Stack>();
  #network: GateIndex | undefined;

  constructor({ root, analysis }: AnalysedTree) {
    this.#analysis = analysis;
    for (const stack of allStacks([root])) {
      for (const object of stack.objects) {
        this.objects.set(object.key, object);
        this.#stacks.set(object, stack);
      }
    }
  }

  deployerOf(object: KubeObject): DeployerName {
    return this.#stacks.get(object)!.deployer;
  }

  /** Waves are local to a stack, while `dependsOn` reaches across them. */
  scopeOf(object: KubeObject): string {
    const isShared = this.#orderOf(object)?.ordersAcrossStacks?.(object);
    return isShared ? this.deployerOf(object) : `${this.#stacks.get(object)?.owner?.key}`;
  }

  #orderOf(object: KubeObject): StackOrder | undefined {
    const { order } = DEPLOYERS[this.deployerOf(object)];
    return 'planTree' in order ? undefined : order;
  }

  /** Returns the keys of the objects in its scope that an object waits for, and of those that wait for it. */
  around(key: string): [Set<string>, Set<string>] {
    const { plan } = this.#analysis;
    const network = (this.#network ??= new GateIndex(
      plan.events.length,
      plan.gates.filter(({ reason }) => reason.kind !== 'need'),
    ));
    const own = this.#eventOf(plan.lifecyclesOf({ key }).at(-1));
    const [earlier, later] = [new Set<string>(), new Set<string>()];
    if (own === undefined) return [earlier, later];

    const behind = new Set([own]);
    for (const event of behind) for (const gate of network.gatesOf(event)) for (const on of gate.on) behind.add(on);
    const ahead = new Set([own]);
    for (const event of ahead) {
      const { feeding, gates } = network;
      for (let i = feeding.start(event); i < feeding.end(event); i++) ahead.add(gates[feeding.at(i)]!.event);
    }
    const object = this.objects.get(key)!;
    const step = this.#stepOf(own, network);
    for (const other of this.objects.values()) {
      const event = this.#eventOf(plan.lifecyclesOf(other).at(-1));
      if (event === undefined) continue;
      const side = behind.has(event) ? earlier : ahead.has(event) ? later : undefined;
      if (!side || other === object || this.scopeOf(other) !== this.scopeOf(object)) continue;
      if (!this.#orderOf(object)?.ordersStepsOnly || this.#stepOf(event, network) !== step) side.add(other.key);
    }
    return [earlier, later];
  }

  #eventOf(life: ObjectLifecycle | undefined): EventId | undefined {
    if (!life || isPreexisting(life)) return life?.removal?.deleting;
    // `dependsOn` delays a Kustomization's reconciliation, not its creation.
    return (isFluxObject(life.object) ? life.ready : undefined) ?? life.applied;
  }

  #stepOf(event: EventId, network: GateIndex): DeployStep | undefined {
    return positionOf({ ...this.#analysis, network }, event)?.reason.within;
  }
}
