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
import type { Declaration, Move } from '../model/stack.ts';
import { makesPods } from '../model/workload.ts';
import type { Needs } from '../needs/find-needs.ts';
import { isPreexisting, START, type ObjectLifecycle, type Removal, type WriteSettings } from './lifecycle.ts';
import type { PartialHealth } from './missing-objects.ts';

export const OWN_STEP: Reason = { kind: 'step', because: 'One comes before the other.', imposedBy: 'Kubernetes' };
const NO_LIFECYCLES: readonly ObjectLifecycle[] = [];

export interface PlanInput {
  readonly phase: Phase;
  readonly objects: readonly KubeObject[];
  readonly knowledge: Needs;
  readonly settings: Settings;
  /** In an update: the keys of the objects that are there already. */
  readonly existing?: ReadonlySet<string>;
  /** In an update: the manifests of the earlier revision by key, as far as they are known. */
  readonly former?: ReadonlyMap<string, KubeObject>;
  /** In an update under another deployer: who declared each object that is there already, by key. */
  readonly installed?: ReadonlyMap<string, readonly Declaration[]>;
  /** In such an update: how objects leave their stacks for others, by key. */
  readonly moves?: ReadonlyMap<string, readonly Move[]>;
}

/** The graph of one phase under construction. Deployers add objects and their order, and then needs are linked in. */
export class Plan implements Graph {
  readonly events: GraphEvent[] = [{ step: 'barrier', name: 'the start' }];
  readonly gates: Gate[] = [];
  readonly windows: Window[] = [];
  readonly goal: EventId[] = [];
  readonly lifecycles: ObjectLifecycle[] = [];
  readonly assumed: Note[] = [];
  /** Why an object of the input is not on the cluster in this phase. */
  readonly absences = new Map<KubeObject, string>();
  /** Why an object that exists keeps its old revision, whatever its new manifest says. */
  readonly notUpdated = new Map<KubeObject, string>();
  /** The objects that their deployer deletes and makes again, instead of updating them. */
  readonly recreated = new Set<KubeObject>();
  /** For each write, the objects that must be Healthy before the deployer notices its failure and retries. */
  readonly awaitedBeforeRetry = new Map<EventId, ReadonlySet<KubeObject>>();
  /** The stacks that can be ready without some objects, by the reason of the gate that awaits them all. */
  readonly partialHealths = new Map<Reason, PartialHealth>();
  /** Callbacks to run once every stack has been added. */
  readonly deferred: (() => void)[] = [];
  readonly #lifecyclesByKey = new Map<string, ObjectLifecycle[]>();
  #byKey: Map<string, KubeObject> | undefined;
  #silentWithoutOperator: Set<KubeObject> | undefined;

  constructor(readonly input: PlanInput) {
    for (const object of input.knowledge.bystanders ?? []) this.addExisting(object);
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
    return this.existing(object) ?? this.#add({ object, applied: START, admitted: START, ready: START, existed: true });
  }

  write(object: KubeObject, settings: WriteSettings = {}): ObjectLifecycle {
    const applied = this.#event('applied', object);
    this.goal.push(applied);
    const existed = !settings.hook && (this.input.existing?.has(object.key) ?? false);
    return this.#add({ object, applied, existed, ...settings });
  }

  admitted(lifecycle: ObjectLifecycle): EventId {
    if (!makesPods(lifecycle.object.type) || lifecycle.object.type === 'Pod') return lifecycle.applied;
    return (lifecycle.admitted ??= this.#eventAfter('admitted', lifecycle.object, lifecycle.applied));
  }

  ready(lifecycle: ObjectLifecycle): EventId {
    return (lifecycle.ready ??= this.#eventAfter('ready', lifecycle.object, this.admitted(lifecycle)));
  }

  /** Returns the object's readiness expression, from the last rule that has one. */
  readyWhen(object: KubeObject): string | undefined {
    return this.input.knowledge.rulesAbout.get(object)?.findLast((rule) => rule.readyWhen !== undefined)?.readyWhen;
  }

  /** Returns the event at which kstatus accepts a custom resource: when it is ready, or while it has no operator. */
  current(lifecycle: ObjectLifecycle): EventId {
    this.#silentWithoutOperator ??= new Set(
      this.input.knowledge.needs.filter((need) => need.role === 'status').map((need) => need.subject),
    );
    if (isPreexisting(lifecycle) || !this.#silentWithoutOperator.has(lifecycle.object)) return this.ready(lifecycle);
    return (lifecycle.current ??= this.#eventAfter('current', lifecycle.object, this.admitted(lifecycle)));
  }

  /** Deletes the object after `cause`, unless something else deletes it sooner. */
  remove(lifecycle: ObjectLifecycle, cause: EventId, reason: Reason, unmet?: Unmet): Removal {
    if (!lifecycle.removal) {
      const deleting = this.#eventAfter('deleting', lifecycle.object, lifecycle.applied);
      lifecycle.removal = { deleting, gone: this.#eventAfter('gone', lifecycle.object, deleting), causes: new Map() };
      this.goal.push(lifecycle.removal.gone);
    }
    lifecycle.removal.causes.set(cause, reason);
    lifecycle.removal.unmet ??= unmet;
    return lifecycle.removal;
  }

  /**
   * Holds an event back until a stack that gives up the object has deleted it, or for ever if none does.
   * `reason.objects` starts with that object.
   */
  awaitFormerOwner(event: EventId, reason: Reason, unmet?: Unmet, step: 'deleting' | 'gone' = 'gone'): void {
    this.deferred.push(() => {
      const moves = this.input.moves?.get(reason.objects![0]!.key) ?? [];
      const on = moves.flatMap(({ from }) => this.existing(from.object)?.removal?.[step] ?? []);
      this.gates.push({ event, on, count: 1, reason, unmet });
    });
  }

  /** Makes each deletion start with the first of its causes. Call it once, when all of them are known. */
  linkCauses(): void {
    for (const gate of this.causeGates()) this.gates.push(gate);
  }

  causeGates(): Gate[] {
    return this.lifecycles.flatMap(({ removal }) => {
      if (!removal) return [];
      const { deleting: event, causes } = removal;
      const [reason] = causes.values();
      return { event, on: [...causes.keys()], count: 1, reason: reason!, reasonFor: causes };
    });
  }

  /** Leaves out the lifecycles in which another manifest of the object is written. */
  lifecyclesDeclaredBy(object: KubeObject): readonly ObjectLifecycle[] {
    const lifecycles = this.lifecyclesOf(object);
    return lifecycles.length === 1 && lifecycles[0]!.object === object
      ? lifecycles
      : lifecycles.filter((lifecycle) => lifecycle.object === object || isPreexisting(lifecycle));
  }

  /** Returns the lifecycles of an object, whichever manifest declares them, oldest first. */
  lifecyclesOf(object: { readonly key: string }): readonly ObjectLifecycle[] {
    return this.#lifecyclesByKey.get(object.key) ?? NO_LIFECYCLES;
  }

  /** Returns the lifecycle of an object that is there when the phase begins. */
  existing(object: KubeObject): ObjectLifecycle | undefined {
    return this.lifecyclesOf(object).find(isPreexisting);
  }

  /** Returns the newest lifecycle of an object, unless something already deletes it. */
  survivorOf(object: KubeObject): ObjectLifecycle | undefined {
    const last = this.lifecyclesOf(object).at(-1);
    return last?.removal ? undefined : last;
  }

  /** Returns the lifecycle that a prune or an uninstall ends: in an update the newest, if the update has written one. */
  liveOf(object: KubeObject): ObjectLifecycle {
    return (this.input.installed && this.survivorOf(object)) || this.addExisting(object);
  }

  /** Returns what is on the cluster before a lifecycle's write and after it. */
  revisionsOf(lifecycle: ObjectLifecycle): { before?: KubeObject; after: KubeObject } {
    const { object, existed } = lifecycle;
    const before = existed ? (this.input.former?.get(object.key) ?? object) : undefined;
    return { before, after: before && (isPreexisting(lifecycle) || this.notUpdated.has(object)) ? before : object };
  }

  /** Whether the object is on the cluster although the earlier revision did not put it there, as a Namespace can be. */
  isForeign({ key }: KubeObject): boolean {
    const { existing, installed } = this.input;
    return existing?.has(key) === true && installed?.has(key) === false;
  }

  objectWithKey(key: string): KubeObject | undefined {
    return (this.#byKey ??= new Map(this.input.objects.map((object) => [object.key, object]))).get(key);
  }

  #add(lifecycle: ObjectLifecycle): ObjectLifecycle {
    this.lifecycles.push(lifecycle);
    pushTo(this.#lifecyclesByKey, lifecycle.object.key, lifecycle);
    return lifecycle;
  }

  #event(step: EventStep, object: KubeObject): EventId {
    return this.events.push({ step, object }) - 1;
  }

  #eventAfter(step: EventStep, object: KubeObject, before: EventId): EventId {
    const event = this.#event(step, object);
    if (before !== START) this.wait(event, [before], OWN_STEP);
    return event;
  }
}
