import { pushTo } from '../model/collections.ts';
import type {
  BarrierName,
  EventId,
  Gate,
  Graph,
  GraphEvent,
  Phase,
  Reason,
  Step,
  Unmet,
  Window,
} from '../model/graph.ts';
import type { Note } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import type { Settings } from '../model/settings.ts';
import { makesPods } from '../model/workload.ts';
import type { Knowledge } from '../needs/find-needs.ts';
import { stands, START, type Life, type Removal, type Writing } from './lifecycle.ts';

export const OWN_STEP: Reason = { kind: 'step', because: 'One comes before the other.', imposedBy: 'Kubernetes' };
const NO_LIVES: readonly Life[] = [];

export interface Scene {
  readonly phase: Phase;
  readonly objects: readonly KubeObject[];
  readonly knowledge: Knowledge;
  readonly settings: Settings;
  /** In an update: the keys of the objects that are there already. */
  readonly existing?: ReadonlySet<string>;
}

/** The graph of one phase, as it is built: deployers add lives and their order, and then the needs are linked in. */
export class Plan implements Graph {
  readonly scene: Scene;
  readonly events: GraphEvent[] = [{ step: 'barrier', name: 'the start' }];
  readonly gates: Gate[] = [];
  readonly windows: Window[] = [];
  readonly goal: EventId[] = [];
  readonly lives: Life[] = [];
  readonly assumed: Note[] = [];
  /** Why an object of the input has no life in this phase. */
  readonly absences = new Map<KubeObject, string>();
  /** For a write: the objects whose health is awaited before its failure is noticed, and so before any retry. */
  readonly awaitedBeforeRetry = new Map<EventId, ReadonlySet<KubeObject>>();
  /** Work that must wait until every stack has its lives. */
  readonly deferred: (() => void)[] = [];
  readonly #livesByKey = new Map<string, Life[]>();
  #byKey: Map<string, KubeObject> | undefined;
  #silentWithoutOperator: Set<KubeObject> | undefined;

  constructor(scene: Scene) {
    this.scene = scene;
  }

  barrier(name: BarrierName, object?: KubeObject): EventId {
    return this.events.push({ step: 'barrier', name, object }) - 1;
  }

  /** `event` waits for all of `on`. */
  wait(event: EventId, on: readonly EventId[], reason: Reason, options?: Pick<Gate, 'yields' | 'fallback'>): void {
    if (on.length > 0) this.gates.push({ event, on, count: on.length, reason, ...options });
  }

  never(event: EventId, reason: Reason): void {
    this.gates.push({ event, on: [], count: 1, reason });
  }

  /** An object that is there, and ready, when the phase begins. Two declarations of it share one life. */
  stand(object: KubeObject): Life {
    const shared = this.livesOf(object).find(stands);
    return shared ?? this.#add({ object, applied: START, admitted: START, ready: START, existed: true });
  }

  write(object: KubeObject, writing: Writing = {}): Life {
    const applied = this.#event('applied', object);
    this.goal.push(applied);
    const existed = !writing.hook && (this.scene.existing?.has(object.key) ?? false);
    return this.#add({ object, applied, existed, ...writing });
  }

  admitted(life: Life): EventId {
    if (!makesPods(life.object.type) || life.object.type === 'Pod') return life.applied;
    return (life.admitted ??= this.#eventAfter('admitted', life.object, life.applied));
  }

  ready(life: Life): EventId {
    return (life.ready ??= this.#eventAfter('ready', life.object, this.admitted(life)));
  }

  /** The expression, from the last rule that has one, that tells when an object is ready. */
  readyWhen(object: KubeObject): string | undefined {
    return this.scene.knowledge.rulesAbout.get(object)?.findLast((rule) => rule.readyWhen !== undefined)?.readyWhen;
  }

  /** When kstatus accepts a custom resource: once it is ready, or while no operator is there to say that it is not. */
  current(life: Life): EventId {
    this.#silentWithoutOperator ??= new Set(
      this.scene.knowledge.needs.filter((need) => need.role === 'status').map((need) => need.subject),
    );
    if (stands(life) || !this.#silentWithoutOperator.has(life.object)) return this.ready(life);
    return (life.current ??= this.#eventAfter('current', life.object, this.admitted(life)));
  }

  /** Has the object deleted once `cause` has happened, if nothing else deletes it sooner. */
  remove(life: Life, cause: EventId, reason: Reason, unmet?: Unmet): Removal {
    if (!life.removal) {
      const deleting = this.#eventAfter('deleting', life.object, life.applied);
      life.removal = { deleting, gone: this.#eventAfter('gone', life.object, deleting), causes: new Map() };
      this.goal.push(life.removal.gone);
    }
    life.removal.causes.set(cause, reason);
    life.removal.unmet ??= unmet;
    return life.removal;
  }

  /** The lives of an identity, whichever manifest declares them, oldest first. */
  livesOf(object: { readonly key: string }): readonly Life[] {
    return this.#livesByKey.get(object.key) ?? NO_LIVES;
  }

  /** The newest life of an identity, unless something already deletes it. */
  survivorOf(object: KubeObject): Life | undefined {
    const last = this.livesOf(object).at(-1);
    return last?.removal ? undefined : last;
  }

  objectWithKey(key: string): KubeObject | undefined {
    return (this.#byKey ??= new Map(this.scene.objects.map((object) => [object.key, object]))).get(key);
  }

  #add(life: Life): Life {
    this.lives.push(life);
    pushTo(this.#livesByKey, life.object.key, life);
    return life;
  }

  #event(step: Step, object: KubeObject): EventId {
    return this.events.push({ step, object }) - 1;
  }

  #eventAfter(step: Step, object: KubeObject, before: EventId): EventId {
    const event = this.#event(step, object);
    if (before !== START) this.gates.push({ event, on: [before], count: 1, reason: OWN_STEP });
    return event;
  }
}
