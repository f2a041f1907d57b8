// Puts what is known of the objects into the numbers by which the search knows them.
import { range } from '../../model/collections.ts';
import type { Gate, Reason } from '../../model/graph.ts';
import type { Facts, Guard, Need, NeedCondition } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import { reach } from '../../prove/progress.ts';
import type { Held } from './search/deletion-search.ts';
import { appliedEvent, readyEvent } from './search/trials.ts';

const OWN_STEPS: Reason = { kind: 'step', because: 'It is applied before it is ready.', imposedBy: 'Kubernetes' };

function isKnown({ doubt, reason, approximate }: Pick<Need, 'doubt' | 'reason' | 'approximate'>): boolean {
  return !doubt && !approximate && !reason.guess;
}

/** The known needs among some objects. A need for any other object counts as met. */
export class KnownNeeds {
  readonly #facts: Facts;
  readonly #guards: readonly Guard[];
  readonly #numbers: ReadonlyMap<KubeObject, number>;

  constructor(facts: Facts, objects: readonly KubeObject[]) {
    this.#facts = facts;
    this.#guards = [...facts.guards];
    this.#numbers = new Map(objects.map((object, index) => [object, index]));
  }

  /** The gates that a trial obeys. An object is applied once it can be, whether or not it can then become ready. */
  applyGates(): Gate[] {
    const steps = range(this.#numbers.size).map((object) => ({
      event: readyEvent(object),
      on: [appliedEvent(object)],
      count: 1,
      reason: OWN_STEPS,
    }));
    return [...steps, ...this.#gatesOfNeeds(['apply'])];
  }

  /** The gates that say what will stick. A webhook's backend counts as needed, unless that would make a cycle. */
  installGates(): Gate[] {
    const gates = [...this.applyGates(), ...this.#gatesOfNeeds(['admit', 'ready'])];
    const guarded = this.#guards
      .filter((guard) => isKnown(guard) && ['apply', 'admit'].includes(guard.blocks))
      .flatMap(({ subject, blocks, backend, reason }) => this.#gateOf(subject, blocks === 'apply', backend, reason));
    const size = 2 * this.#numbers.size;
    const reached = reach(new GateIndex(size, [...gates, ...guarded]));
    return [...gates, ...guarded.filter(({ event }) => reached.has(event))];
  }

  deletionOf(subject: number): Held {
    const isOwn = (fact: { subject: KubeObject }): boolean => this.#numbers.get(fact.subject) === subject;
    const needs = this.#facts.needs.filter((need) => need.to === 'delete' && isOwn(need));
    const guards = this.#guards.filter((guard) => ['delete', 'release'].includes(guard.blocks) && isOwn(guard));
    const staying = needs.filter(({ state }) => state !== 'gone');
    return {
      subject,
      known: this.#targetsOf([...staying.filter(isKnown), ...guards.map(({ backend }) => backend)]),
      guessed: this.#targetsOf(staying.filter((need) => !isKnown(need))),
      goneFirst: this.#targetsOf(needs.filter((need) => need.state === 'gone' && isKnown(need))),
    };
  }

  #targetsOf(conditions: readonly NeedCondition[]): number[] {
    return conditions.flatMap(({ targets }) => targets.flatMap((target) => this.#numbers.get(target) ?? []));
  }

  #gatesOfNeeds(steps: readonly Need['to'][]): Gate[] {
    return this.#facts.needs
      .filter((need) => steps.includes(need.to) && isKnown(need))
      .flatMap((need) => this.#gateOf(need.subject, need.to === 'apply', need, need.reason));
  }

  #gateOf(subject: KubeObject, isToApply: boolean, condition: NeedCondition, reason: Reason): Gate[] {
    const number = this.#numbers.get(subject);
    const on = this.#targetsOf([condition]).map(condition.state === 'ready' ? readyEvent : appliedEvent);
    const count = Math.min(condition.count - (condition.targets.length - on.length), on.length);
    if (number === undefined || condition.state === 'gone' || count <= 0) return [];
    return [{ event: (isToApply ? appliedEvent : readyEvent)(number), on, count, reason }];
  }
}
