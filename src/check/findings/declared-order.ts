// The order that a deployer imposes in one phase, without the needs.
import type { StackOrder } from '../../deployers/contract/deployer.ts';
import { DEPLOYERS } from '../../deployers/index.ts';
import { isPreexisting, START } from '../../graph/lifecycle.ts';
import { isFluxObject } from '../../kube/gitops-types.ts';
import type { DeployStep, EventId, Gate } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { allStacks, type DeployerName, type Stack } from '../../model/stack.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import { reach, type Progress } from '../../prove/progress.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';
import { positionOf } from './deploy-steps.ts';

export interface AnalysedTree {
  readonly root: Stack;
  readonly analysis: PhaseAnalysis;
}

/** Each traced object has two bits: this one for being sent, and the next for being ready or gone. */
export function sentBit(index: number): bigint {
  return 1n << BigInt(2 * index);
}

/** The gates of one phase that are not needs. */
export class DeclaredOrder {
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
