import { pushTo } from '../model/collections.ts';
import type {
  BarrierName,
  DeployStep,
  EventId,
  EventStep,
  Gate,
  Graph,
  GraphEvent,
  Phase,
  Reason,
  Unmet,
  Window,
} from '../model/graph.ts';
import type { Note } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import type { Settings } from '../model/settings.ts';
import { makesPods } from '../model/workload.ts';
import type { Needs } from '../needs/find-needs.ts';
import { isPreexisting, START, type ObjectLifecycle, type Removal, type WriteSettings } from './lifecycle.ts';

export const OWN_STEP: Reason = { kind: 'step', because: 'One comes before the other.', imposedBy: 'Kubernetes' };
const NO_LIVES: readonly ObjectLifecycle[] = [];

export interface PlanInput {
  readonly phase: Phase;
  readonly objects: readonly KubeObject[];
  readonly knowledge: Needs;
  readonly settings: Settings;
  /** In an update: the keys of the objects that are there already. */
  readonly existing?: ReadonlySet<string>;
}

/** The graph of one phase under construction. Deployers add objects and their order, and then needs are linked in. */
export class Plan implements Graph {
  readonly input: PlanInput;
  readonly events: GraphEvent[] = [{ step: 'barrier', name: 'the start' }];
  readonly gates: Gate[] = [];
  readonly windows: Window[] = [];
  readonly goal: EventId[] = [];
  readonly lifecycles: ObjectLifecycle[] = [];
  readonly assumed: Note[] = [];
  /** Why an object of the input is not on the cluster in this phase. */
  readonly absences = new Map<KubeObject, string>();
  /** For each write, the objects that must be Healthy before the deployer notices its failure and retries. */
  readonly awaitedBeforeRetry = new Map<EventId, ReadonlySet<KubeObject>>();
  /** Callbacks to run once every stack has been added. */
  readonly deferred: (() => void)[] = [];
  readonly #livesByKey = new Map<string, ObjectLifecycle[]>();
  #byKey: Map<string, KubeObject> | undefined;
  #silentWithoutOperator: Set<KubeObject> | undefined;

  constructor(scene: PlanInput) {
    this.input = scene;
  }

  barrier(name: BarrierName, object?: KubeObject, within?: DeployStep): EventId {
    return this.events.push({ step: 'barrier', name, object, within }) - 1;
  }

  wait(event: EventId, on: readonly EventId[], reason: Reason, options?: Pick<Gate, 'dropOrder' | 'fallback'>): void {
    if (on.length > 0) this.gates.push({ event, on, count: on.length, reason, ...options });
  }

  never(event: EventId, reason: Reason): void {
    this.gates.push({ event, on: [], count: 1, reason });
  }

  /** Adds an object that exists and is ready when the phase begins. Two manifests of it share one lifecycle. */
  addExisting(object: KubeObject): ObjectLifecycle {
    const shared = this.lifecyclesOf(object).find(isPreexisting);
    return shared ?? this.#add({ object, applied: START, admitted: START, ready: START, existed: true });
  }

  write(object: KubeObject, writing: WriteSettings = {}): ObjectLifecycle {
    const applied = this.#event('applied', object);
    this.goal.push(applied);
    const existed = !writing.hook && (this.input.existing?.has(object.key) ?? false);
    return this.#add({ object, applied, existed, ...writing });
  }

  admitted(life: ObjectLifecycle): EventId {
    if (!makesPods(life.object.type) || life.object.type === 'Pod') return life.applied;
    return (life.admitted ??= this.#eventAfter('admitted', life.object, life.applied));
  }

  ready(life: ObjectLifecycle): EventId {
    return (life.ready ??= this.#eventAfter('ready', life.object, this.admitted(life)));
  }

  /** Returns the object's readiness expression, from the last rule that has one. */
  readyWhen(object: KubeObject): string | undefined {
    return this.input.knowledge.rulesAbout.get(object)?.findLast((rule) => rule.readyWhen !== undefined)?.readyWhen;
  }

  /** Returns the event at which kstatus accepts a custom resource: when it is ready, or while it has no operator. */
  current(life: ObjectLifecycle): EventId {
    this.#silentWithoutOperator ??= new Set(
      this.input.knowledge.needs.filter((need) => need.role === 'status').map((need) => need.subject),
    );
    if (isPreexisting(life) || !this.#silentWithoutOperator.has(life.object)) return this.ready(life);
    return (life.current ??= this.#eventAfter('current', life.object, this.admitted(life)));
  }

  /** Deletes the object after `cause`, unless something else deletes it sooner. */
  remove(life: ObjectLifecycle, cause: EventId, reason: Reason, unmet?: Unmet): Removal {
    if (!life.removal) {
      const deleting = this.#eventAfter('deleting', life.object, life.applied);
      life.removal = { deleting, gone: this.#eventAfter('gone', life.object, deleting), causes: new Map() };
      this.goal.push(life.removal.gone);
    }
    life.removal.causes.set(cause, reason);
    life.removal.unmet ??= unmet;
    return life.removal;
  }

  /** Returns the lifecycles of an object, whichever manifest declares them, oldest first. */
  lifecyclesOf(object: { readonly key: string }): readonly ObjectLifecycle[] {
    return this.#livesByKey.get(object.key) ?? NO_LIVES;
  }

  /** Returns the newest lifecycle of an object, unless something already deletes it. */
  survivorOf(object: KubeObject): ObjectLifecycle | undefined {
    const last = this.lifecyclesOf(object).at(-1);
    return last?.removal ? undefined : last;
  }

  objectWithKey(key: string): KubeObject | undefined {
    return (this.#byKey ??= new Map(this.input.objects.map((object) => [object.key, object]))).get(key);
  }

  #add(life: ObjectLifecycle): ObjectLifecycle {
    this.lifecycles.push(life);
    pushTo(this.#livesByKey, life.object.key, life);
    return life;
  }

  #event(step: EventStep, object: KubeObject): EventId {
    return this.events.push({ step, object }) - 1;
  }

  #eventAfter(step: EventStep, object: KubeObject, before: EventId): EventId {
    const event = this.#event(step, object);
    if (before !== START) this.gates.push({ event, on: [before], count: 1, reason: OWN_STEP });
    return event;
  }
}
