import type { EmbeddedCluster, WriteRequest } from '../cluster/embedded/embedded-cluster.ts';
import { ApiError, hasStatus, type Address } from '../cluster/port.ts';
import type { Judge } from '../engine/monitor/readiness-checker.ts';
import { isInstantUnder } from '../engine/prepare/instant-readiness.ts';
import type { LiveObject } from '../kube/live-object.ts';
import type { Clock } from '../model/clock.ts';
import { DISABLE_RECONCILIATION, isOn } from '../model/eno/annotations.ts';
import { isPatch } from '../model/eno/patch.ts';
import type { JsonObject } from '../model/json.ts';
import { keyOf, splitApiVersion, type KubeObject } from '../model/object.ts';
import { makesPods } from '../model/workload.ts';
import type { Knowledge } from '../needs/find-needs.ts';
import { ready, waiting } from '../readiness/readiness.ts';
import { timeToReady, TO_ADMIT, TO_GO } from './durations.ts';
import { Conditions, type Fate } from './need-checker.ts';

const MANAGER = 'simulation';
/** How far the simulation has brought an object, and at which generation. An annotation would start a new one. */
const PROGRESS = 'tideway.dev/simulated';
const FINALIZER = 'tideway.dev/simulated';

interface Actor extends Fate {
  live: LiveObject;
  readonly cluster: EmbeddedCluster;
  /** The step whose time is running. */
  pending?: { readonly step: Step; readonly cancel: () => void };
}

type Step = 'admit' | 'ready' | 'delete';

/** Plays the kubelets and the operators: objects become ready, and finalizers clear, only while their needs hold. */
export class Simulation {
  readonly #clock: Clock;
  readonly #actors = new Map<string, Actor>();
  #objects = new Map<string, KubeObject>();
  #conditions: Conditions | undefined;
  #isInstant: (object: KubeObject) => boolean = () => true;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  attach(cluster: EmbeddedCluster, name: string | undefined): void {
    cluster.admit = (request) => this.#admit(name, request);
    cluster.onChange((event, live) => {
      const { namespace = '', name: own } = live.metadata;
      const key = keyOf({ cluster: name, ...splitApiVersion(live.apiVersion), kind: live.kind, namespace, name: own });
      this.#notice(key, cluster, live, event !== 'DELETED');
    });
  }

  /** Takes up the needs of the phase that begins, and gives the judge of readiness for it. */
  judgeFor(knowledge: Knowledge, entries: readonly { object: KubeObject; virtual?: boolean }[]): Judge {
    const virtual = new Set(entries.filter((entry) => entry.virtual).map(({ object }) => object));
    const conditions = new Conditions(
      knowledge,
      (key) => this.#actors.get(key),
      (object) => virtual.has(object),
    );
    this.#objects = new Map(entries.map(({ object }) => [object.key, object]));
    this.#conditions = conditions;
    const isInstant = isInstantUnder(knowledge);
    // What these wait for is someone else's, and so is taken to be there.
    this.#isInstant = (object) => isPatch(object) || isOn(object, DISABLE_RECONCILIATION) || isInstant(object);
    for (const key of this.#actors.keys()) this.#advance(key);
    return {
      isInstant: this.#isInstant,
      hasPods: (live) => progressOf(live) !== undefined,
      assessorOf: (object) =>
        Promise.resolve((live) =>
          this.#isInstant(object) || progressOf(live) === 'ready'
            ? ready('its needs hold')
            : waiting(
                conditions.lackOf(object.key, 'admit') ?? conditions.lackOf(object.key, 'ready') ?? 'it is starting',
              ),
        ),
    };
  }

  #admit(cluster: string | undefined, { verb, address, manager }: WriteRequest): void {
    if (manager === MANAGER || (verb !== 'apply' && verb !== 'delete')) return;
    const key = keyOf({ cluster, ...address.type, namespace: address.namespace, name: address.name });
    const lack = this.#conditions?.lackOf(key, verb === 'apply' ? 'apply' : 'request');
    if (lack) throw new ApiError(503, 'ServiceUnavailable', lack);
  }

  #notice(key: string, cluster: EmbeddedCluster, live: LiveObject, isPresent: boolean): void {
    const former = this.#actors.get(key);
    const isSame = former?.live.metadata.uid === live.metadata.uid;
    const actor: Actor = isSame
      ? former
      : {
          live,
          cluster,
          isPresent,
          isDeleting: false,
          isAdmitted: false,
          isReady: false,
          wasReady: !!former?.wasReady,
        };
    const before = isSame ? JSON.stringify(fateOf(actor)) : '';
    const object = this.#objects.get(key);
    const isInstant = !object || this.#isInstant(object);
    Object.assign(actor, { live, isPresent, isDeleting: live.metadata.deletionTimestamp !== undefined });
    actor.isAdmitted ||=
      isInstant || !makesPods(object.type) || object.type === 'Pod' || progressOf(live) !== undefined;
    actor.isReady ||= isInstant || progressOf(live) === 'ready';
    actor.wasReady ||= actor.isReady;
    this.#actors.set(key, actor);
    this.#advance(key);
    if (before === JSON.stringify(fateOf(actor))) return;
    for (const dependent of this.#conditions?.dependentsOf(key) ?? []) this.#advance(dependent);
  }

  /** Starts the clock on an object's next step if its needs hold, and stops it if they have ceased to. */
  #advance(key: string): void {
    const [actor, object, conditions] = [this.#actors.get(key), this.#objects.get(key), this.#conditions];
    if (!actor || !object || !conditions) return;
    const { finalizers = [] } = actor.live.metadata;
    if (actor.isPresent && !actor.isDeleting && conditions.hasFinalizer(key) && !finalizers.includes(FINALIZER)) {
      this.#patch(actor, { metadata: { finalizers: [...finalizers, FINALIZER] } });
    }
    const next = this.#nextStep(actor, object);
    const step = next && !conditions.lackOf(key, next) ? next : undefined;
    if (actor.pending?.step === step) return;
    actor.pending?.cancel();
    const delay = step === 'ready' ? timeToReady(object) : step === 'admit' ? TO_ADMIT : TO_GO;
    actor.pending = step && { step, cancel: this.#clock.after(delay, () => this.#take(step, actor, object)) };
  }

  #nextStep({ live, isPresent, isDeleting }: Actor, object: KubeObject): Step | undefined {
    if (!isPresent) return undefined;
    if (isDeleting) return live.metadata.finalizers?.length ? 'delete' : undefined;
    const progress = progressOf(live);
    return this.#isInstant(object) || progress === 'ready' ? undefined : progress ? 'ready' : 'admit';
  }

  #take(step: Step, actor: Actor, { type }: KubeObject): void {
    actor.pending = undefined;
    if (step === 'delete') return this.#patch(actor, { metadata: { finalizers: null } });
    if (step === 'ready' && type === 'Job.batch') {
      this.#patch(actor, { status: { conditions: [{ type: 'Complete', status: 'True' }] } }, 'status');
    }
    this.#patch(actor, { metadata: { labels: { [PROGRESS]: `${step}-${actor.live.metadata.generation}` } } });
  }

  #patch({ cluster, live }: Actor, patch: JsonObject, subresource?: 'status'): void {
    const { name, namespace = '' } = live.metadata;
    const type = {
      ...splitApiVersion(live.apiVersion),
      kind: live.kind,
      namespaced: namespace !== '',
      plural: '',
      verbs: [],
    };
    const address: Address = { type, namespace, name };
    cluster.patch(address, patch, { manager: MANAGER, subresource }).catch((error) => {
      if (!hasStatus(error, 404, 422)) throw error;
    });
  }
}

function progressOf({ metadata }: LiveObject): string | undefined {
  const [step, generation] = metadata.labels?.[PROGRESS]?.split('-') ?? [];
  return generation === String(metadata.generation) ? step : undefined;
}

function fateOf({ isPresent, isDeleting, isAdmitted, isReady }: Actor): boolean[] {
  return [isPresent, isDeleting, isAdmitted, isReady];
}
