import type { EmbeddedCluster, WriteRequest } from '../cluster/embedded/embedded-cluster.ts';
import { ApiError, hasStatus } from '../cluster/port.ts';
import type { ReadinessChecker } from '../engine/monitor/readiness-checker.ts';
import { isInstantUnder } from '../engine/prepare/run-graph.ts';
import { CRD } from '../kube/crd.ts';
import { isCustom } from '../kube/group-kind.ts';
import { identityOfLive, type LiveObject } from '../kube/live-object.ts';
import type { Clock } from '../model/clock.ts';
import { DISABLE_RECONCILIATION, isOn } from '../model/eno/annotations.ts';
import { isPatch } from '../model/eno/patch.ts';
import { toJsonText, type JsonObject } from '../model/json.ts';
import { keyOf, splitApiVersion, type KubeObject } from '../model/object.ts';
import { makesPods, workloadOf } from '../model/workload.ts';
import type { Needs } from '../needs/find-needs.ts';
import { ready, waiting } from '../readiness/readiness.ts';
import { NeedChecker, type SimulatedState } from './need-checker.ts';

const MANAGER = 'simulation';
/** A label with an object's simulated step and generation. An annotation would increment a Deployment's generation. */
const PROGRESS = 'tideway.dev/simulated';
const FINALIZER = 'tideway.dev/simulated';

/** Simulated durations in milliseconds. They are guesses that show the shape of an order, and predict nothing. */
const TO_ADMIT = 200;
const TO_GO = 2000;

function timeToReady(object: KubeObject): number {
  const runs = workloadOf(object)?.runs;
  if (runs) return runs === 'task' ? 9800 : 4800;
  if (object.type === CRD) return 300;
  return isCustom(object) ? 2800 : 800;
}

interface SimulatedObject {
  state: SimulatedState;
  live: LiveObject;
  readonly cluster: EmbeddedCluster;
  pending?: { readonly step: SimulatedStep; readonly cancel: () => void };
}

type SimulatedStep = 'admit' | 'ready' | 'delete';

/** Simulates kubelets and operators: objects become ready, and finalizers clear, only while their needs hold. */
export class Simulation {
  readonly #clock: Clock;
  readonly #simulated = new Map<string, SimulatedObject>();
  #objects = new Map<string, KubeObject>();
  #checker: NeedChecker | undefined;
  #isInstant: (object: KubeObject) => boolean = () => true;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  attach(cluster: EmbeddedCluster, name: string | undefined): void {
    cluster.admit = (request) => this.#admit(name, request);
    cluster.onChange((event, live) => {
      const key = keyOf(identityOfLive(live, name));
      this.#onChange(key, cluster, live, event !== 'DELETED');
    });
  }

  /** Loads the needs of the next phase, and returns its readiness checker. */
  readinessFor(knowledge: Needs, entries: readonly { object: KubeObject; virtual?: boolean }[]): ReadinessChecker {
    const virtual = new Set(entries.filter((entry) => entry.virtual).map(({ object }) => object));
    const checker = new NeedChecker(knowledge, (key) => this.#simulated.get(key)?.state, virtual);
    this.#objects = new Map(entries.map(({ object }) => [object.key, object]));
    this.#checker = checker;
    const isInstant = isInstantUnder(knowledge);
    // These wait for objects that others manage, which are assumed to exist.
    this.#isInstant = (object) => isPatch(object) || isOn(object, DISABLE_RECONCILIATION) || isInstant(object);
    for (const key of this.#simulated.keys()) this.#advance(key);
    return {
      isInstant: this.#isInstant,
      hasPods: (live) => progressOf(live) !== undefined,
      checkFor: (object) =>
        Promise.resolve((live) => {
          if (this.#isInstant(object) || progressOf(live) === 'ready') return ready('its needs hold');
          const unmet = checker.unmetNeedOf(object.key, 'admit') ?? checker.unmetNeedOf(object.key, 'ready');
          return waiting(unmet ?? 'it is starting');
        }),
    };
  }

  #admit(cluster: string | undefined, { verb, address, manager }: WriteRequest): void {
    if (manager === MANAGER || (verb !== 'apply' && verb !== 'delete')) return;
    const key = keyOf({ cluster, ...address.type, namespace: address.namespace, name: address.name });
    const unmet = this.#checker?.unmetNeedOf(key, verb === 'apply' ? 'apply' : 'request');
    if (unmet) throw new ApiError(503, 'ServiceUnavailable', unmet);
  }

  #onChange(key: string, cluster: EmbeddedCluster, live: LiveObject, isPresent: boolean): void {
    const former = this.#simulated.get(key);
    const earlier = former?.live.metadata.uid === live.metadata.uid ? former : undefined;
    const object = this.#objects.get(key);
    const isInstant = !object || this.#isInstant(object);
    const progress = progressOf(live);
    const isReady = earlier?.state.isReady || isInstant || progress === 'ready';
    const state: SimulatedState = {
      isPresent,
      isDeleting: live.metadata.deletionTimestamp !== undefined,
      isAdmitted:
        earlier?.state.isAdmitted || isInstant || !makesPods(object.type) || object.type === 'Pod' || !!progress,
      isReady,
      wasReady: former?.state.wasReady || isReady,
    };
    const isNews = toJsonText(state) !== toJsonText(earlier?.state ?? null);
    // A pending timer holds the entry, so it is changed in place.
    this.#simulated.set(key, Object.assign(earlier ?? {}, { live, cluster, state }));
    this.#advance(key);
    if (!isNews) return;
    for (const dependent of this.#checker?.dependentsOf(key) ?? []) this.#advance(dependent);
  }

  /** Starts the timer of an object's next step if its needs hold, and cancels it if they no longer do. */
  #advance(key: string): void {
    const [entry, object, checker] = [this.#simulated.get(key), this.#objects.get(key), this.#checker];
    if (!entry || !object || !checker) return;
    const { finalizers = [] } = entry.live.metadata;
    if (
      entry.state.isPresent &&
      !entry.state.isDeleting &&
      checker.hasFinalizer(key) &&
      !finalizers.includes(FINALIZER)
    ) {
      this.#patch(entry, { metadata: { finalizers: [...finalizers, FINALIZER] } });
    }
    const next = this.#nextStep(entry, object);
    const step = next && !checker.unmetNeedOf(key, next) ? next : undefined;
    if (entry.pending?.step === step) return;
    entry.pending?.cancel();
    const delay = step === 'ready' ? timeToReady(object) : step === 'admit' ? TO_ADMIT : TO_GO;
    entry.pending = step && { step, cancel: this.#clock.after(delay, () => this.#finishStep(step, entry, object)) };
  }

  #nextStep(
    { live, state: { isPresent, isDeleting } }: SimulatedObject,
    object: KubeObject,
  ): SimulatedStep | undefined {
    if (!isPresent) return undefined;
    if (isDeleting) return live.metadata.finalizers?.length ? 'delete' : undefined;
    const progress = progressOf(live);
    return this.#isInstant(object) || progress === 'ready' ? undefined : progress ? 'ready' : 'admit';
  }

  #finishStep(step: SimulatedStep, entry: SimulatedObject, { type }: KubeObject): void {
    entry.pending = undefined;
    if (step === 'delete') return this.#patch(entry, { metadata: { finalizers: null } });
    if (step === 'ready' && type === 'Job.batch') {
      this.#patch(entry, { status: { conditions: [{ type: 'Complete', status: 'True' }] } }, 'status');
    }
    this.#patch(entry, { metadata: { labels: { [PROGRESS]: `${step}-${entry.live.metadata.generation}` } } });
  }

  #patch({ cluster, live }: SimulatedObject, patch: JsonObject, subresource?: 'status'): void {
    const { name, namespace = '' } = live.metadata;
    const type = {
      ...splitApiVersion(live.apiVersion),
      kind: live.kind,
      namespaced: !!namespace,
      plural: '',
      verbs: [],
    };
    cluster.patch({ type, namespace, name }, patch, { manager: MANAGER, subresource }).catch((error) => {
      if (!hasStatus(error, 404, 422)) throw error;
    });
  }
}

function progressOf({ metadata }: LiveObject): string | undefined {
  const [step, generation] = metadata.labels?.[PROGRESS]?.split('-') ?? [];
  return generation === String(metadata.generation) ? step : undefined;
}
