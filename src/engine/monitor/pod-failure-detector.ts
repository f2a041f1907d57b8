import { isCliqueSet } from '../../cliques/model/labels.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { withMaskedStatus } from '../../kube/secrets/mask-status.ts';
import { compareText } from '../../model/collections.ts';
import { numberAt, recordAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { Progress } from '../../prove/progress.ts';
import { podTrouble } from '../../readiness/pods.ts';
import type { Requests } from '../clients/requests.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { maskerFor, sentenceMaskerFor } from '../prepare/run-maskers.ts';
import { ObjectFailure, type LogTail } from '../walk/run-events.ts';
import { failedContainerOf, logTailOf } from './log-tail.ts';
import { MissingKeys } from './missing-keys.ts';
import { isPermanentFailure, isStuckPod, podSymptomOf, SHORT_GRACE_PERIOD } from './pod-failure-rules.ts';
import { isPodOf, podsOf, PodWatch, type UnreadyPod } from './pod-watch.ts';
import type { ReadinessCheck } from './readiness-checker.ts';

const WATCHED = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps', 'Job.batch', 'Pod'];
/**
 * Pods are watched only if their workload is not ready after this long. An unready pod is checked again at this
 * interval.
 */
const PAUSE = 1000;

export interface PodMonitor {
  /** Builds the failure of an object whose status says that it has failed, with its pod's log if there is one. */
  failure(reason: string): Promise<ObjectFailure>;
  end(): void;
}

interface PodListener {
  onFailure(failure: ObjectFailure): void;
  /** Gets the missing key that the pods wait for, and `undefined` once there is none. */
  onMissingKey(reason: string | undefined): void;
  /** Gets a pod that blocks its StatefulSet's update. It resolves to false to be called again. */
  onStuckPod(pod: LiveObject): Promise<boolean>;
}

/** Finds the pods that will never run, long before a timeout or a progress deadline would. */
export class PodFailureDetector {
  readonly #requests: Requests;
  readonly #prepared: PreparedRun;
  /** The pod watches of all objects that the run is currently waiting for. */
  readonly #awaited = new Set<PodWatch>();
  readonly #keys: MissingKeys;
  /** The workloads whose pods wait for a key, each with the time since which nothing may supply it. */
  readonly #lackingKeys = new Map<KubeObject, number | undefined>();
  #lastProgress: number;

  constructor(requests: Requests, prepared: PreparedRun, progress: Progress) {
    this.#keys = new MissingKeys(requests, prepared, progress);
    this.#requests = requests;
    this.#prepared = prepared;
    this.#lastProgress = requests.clients.clock.now();
  }

  monitor(object: KubeObject, current: () => LiveObject, assess: ReadinessCheck, listener: PodListener): PodMonitor {
    const { clock } = this.#requests.clients;
    const pods = new PodWatch(this.#requests, object);
    const over = new AbortController();
    let cancel: (() => void) | undefined;
    let log: Promise<LogTail | undefined> | undefined;
    let loggedPod: string | undefined;

    const handled = new Set<string>();

    const isObserved = (live: LiveObject): boolean =>
      runsAsHook(object) || (numberAt(live, 'status', 'observedGeneration') ?? 0) >= (live.metadata.generation ?? 0);
    const check = async (): Promise<ObjectFailure | undefined> => {
      const live = current();
      if (!isObserved(live)) return undefined;
      for (const { pod, since } of object.type === 'StatefulSet.apps' ? pods.unready : []) {
        const isDue =
          clock.now() - since >= SHORT_GRACE_PERIOD && !handled.has(pod.metadata.uid) && !over.signal.aborted;
        if (isDue && isStuckPod(pod, current(), this.#prepared) && (await listener.onStuckPod(pod)))
          handled.add(pod.metadata.uid);
      }
      const report = (reason?: string): unknown => over.signal.aborted || listener.onMissingKey(reason);
      return (
        (await this.#failureOf(object, live, pods, assess)) ?? this.#keyFailureOf(object, live, pods, assess, report)
      );
    };
    const scheduleCheck = (): void => {
      if (cancel || over.signal.aborted || (pods.unready.length === 0 && !this.#lackingKeys.has(object))) return;
      cancel = clock.after(PAUSE, () => {
        void check().then((failure) => {
          cancel = undefined;
          if (failure) listener.onFailure(failure);
          else scheduleCheck();
        });
      });
    };
    const onPod = (pod: LiveObject): void => {
      scheduleCheck();
      // The log is read at once, because a failed Job may be deleted together with its pods.
      const isNew = runsAsHook(object) && loggedPod !== pod.metadata.uid && !pod.metadata.deletionTimestamp;
      if (!isNew || !isPodOf(pod, current()) || !failedContainerOf(pod)) return;
      loggedPod = pod.metadata.uid;
      log = logTailOf(this.#requests, this.#prepared, object, pod);
    };
    // Pods say nothing about a spec that their controller has yet to see, as happens to many in a large run.
    const start = (): void => {
      if (isObserved(current())) pods.start(current(), onPod, over.signal);
      else cancelStart = clock.after(PAUSE, start);
    };
    const isWatched = WATCHED.includes(object.type) || isCliqueSet(object);
    let cancelStart = isWatched ? clock.after(runsAsHook(object) ? 0 : PAUSE, start) : undefined;
    this.#awaited.add(pods);

    return {
      failure: async (reason) => {
        const tail = runsAsHook(object) ? ((await this.#lastLogOf(object, current())) ?? (await log)) : undefined;
        return new ObjectFailure(object, reason, { log: tail });
      },
      end: () => {
        if (this.#awaited.delete(pods)) this.#lastProgress = clock.now();
        this.#lackingKeys.delete(object);
        over.abort();
        cancelStart?.();
        cancel?.();
      },
    };
  }

  async #failureOf(
    object: KubeObject,
    live: LiveObject,
    pods: PodWatch,
    assess: ReadinessCheck,
  ): Promise<ObjectFailure | undefined> {
    if (!pods.hasFailing) return undefined;
    const othersAreComing = [...this.#awaited].some((other) => !other.hasFailing);
    const moment = { now: this.#requests.clients.clock.now(), lastProgress: this.#lastProgress, othersAreComing };
    const failing = pods.unready.flatMap(({ trouble, ...rest }) =>
      trouble && podSymptomOf(trouble) ? { ...rest, trouble } : [],
    );
    const lost = (await pods.currentAmong(failing, live))
      // A Job counts its own crashes, up to its backoffLimit.
      .filter(({ trouble }) => object.type !== 'Job.batch' || podSymptomOf(trouble) === 'pull')
      .filter(({ trouble, since }) => isPermanentFailure(trouble, { ...moment, since }));
    if (await isBearable(lost, live, pods, assess)) return undefined;
    const { pod, trouble } = lost[0]!;
    const isCrash = podSymptomOf(trouble) === 'crash';
    const what = isCrash
      ? `keeps crashing (${trouble.restarts} restarts)`
      : `cannot pull ${trouble.image ?? 'its image'}`;
    const log = isCrash ? await logTailOf(this.#requests, this.#prepared, object, pod) : undefined;
    const { message } = podTrouble(withMaskedStatus(pod, maskerFor(this.#prepared)))!;
    return new ObjectFailure(object, `pod ${pod.metadata.name} ${what}: ${message}`, { log });
  }

  async #keyFailureOf(
    object: KubeObject,
    live: LiveObject,
    pods: PodWatch,
    assess: ReadinessCheck,
    report: (reason?: string) => void,
  ): Promise<ObjectFailure | undefined> {
    const read = pods.unready.map(async (each) => ({ ...each, keys: await this.#keys.of(object, each.pod) }));
    const lacking = await pods.currentAmong(
      (await Promise.all(read)).filter(({ keys }) => keys.length > 0),
      live,
    );
    const [first] = lacking;
    if (!first) {
      if (this.#lackingKeys.delete(object)) report();
      return undefined;
    }
    const now = this.#requests.clients.clock.now();
    const stuck = new Set([object, ...this.#lackingKeys.keys()]);
    const lost = first.keys.find((key) => !this.#keys.mayBeSupplied(object, key, stuck));
    const since = lost && (this.#lackingKeys.get(object) ?? now);
    this.#lackingKeys.set(object, since);
    const reason = `pod ${first.pod.metadata.name} cannot start: ${(lost ?? first.keys[0]!).text}`;
    report(reason);
    if (since === undefined || now - since < this.#keys.gracePeriod) return undefined;
    if (await isBearable(lacking, live, pods, assess)) return undefined;
    return new ObjectFailure(object, sentenceMaskerFor(this.#prepared)(reason));
  }

  async #lastLogOf(object: KubeObject, live: LiveObject): Promise<LogTail | undefined> {
    const listing = await this.#requests
      .clusterOf(object)
      .list(podsOf(live))
      .catch(() => undefined);
    const pods = (listing?.items ?? [])
      .filter((pod) => isPodOf(pod, live))
      .sort((a, b) => compareText(a.metadata.creationTimestamp ?? '', b.metadata.creationTimestamp ?? ''));
    const pod = pods.findLast(failedContainerOf) ?? pods.at(-1);
    return pod && logTailOf(this.#requests, this.#prepared, object, pod);
  }
}

/** Whether the workload can be ready without these pods. */
async function isBearable(
  lost: readonly UnreadyPod[],
  live: LiveObject,
  pods: PodWatch,
  assess: ReadinessCheck,
): Promise<boolean> {
  const count = await pods.replicasLostWith(lost, live);
  return count === 0 || assess(withPodsDown(live, count), Infinity).state === 'ready';
}

/**
 * Returns the workload's status as if all but `lost` pods were ready. A DaemonSet or a `ready-when` may accept that.
 */
function withPodsDown(live: LiveObject, lost: number): LiveObject {
  if (live.kind === 'Job' || live.kind === 'Pod') return live;
  const wanted = numberAt(live, 'status', 'desiredNumberScheduled') ?? numberAt(live, 'spec', 'replicas') ?? 1;
  const counters = ['readyReplicas', 'availableReplicas', 'numberReady', 'numberAvailable'];
  return {
    ...live,
    status: { ...recordAt(live, 'status'), ...Object.fromEntries(counters.map((name) => [name, wanted - lost])) },
  };
}
