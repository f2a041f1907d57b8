import type { LiveObject } from '../../kube/live-object.ts';
import { withMaskedStatus } from '../../kube/secrets/mask-status.ts';
import { compareText } from '../../model/collections.ts';
import { numberAt, recordAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { runsAsHook } from '../../model/workload.ts';
import { podTrouble } from '../../readiness/pods.ts';
import type { Requests } from '../clients/requests.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { maskerFor } from '../prepare/run-maskers.ts';
import { ObjectFailure, type LogTail } from '../walk/run-events.ts';
import { failedContainerOf, logTailOf } from './log-tail.ts';
import { isPermanentFailure, podSymptomOf } from './pod-failure-rules.ts';
import { isPodOf, podsOf, PodWatch } from './pod-watch.ts';
import type { ReadinessCheck } from './readiness-checker.ts';

const WATCHED = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps', 'Job.batch', 'Pod'];
/**
 * Pods are watched only if their workload is not ready after this long. A failing pod is checked again at this
 * interval.
 */
const PAUSE = 1000;

export interface PodMonitor {
  /** Builds the failure of an object whose status says that it has failed, with its pod's log if there is one. */
  failure(reason: string): Promise<ObjectFailure>;
  end(): void;
}

/** Fails a workload whose pods will never run, long before a timeout or a progress deadline would. */
export class PodFailureDetector {
  readonly #requests: Requests;
  readonly #prepared: PreparedRun;
  /** The pod watches of all objects that the run is currently waiting for. */
  readonly #awaited = new Set<PodWatch>();
  #lastProgress: number;

  constructor(requests: Requests, prepared: PreparedRun) {
    this.#requests = requests;
    this.#prepared = prepared;
    this.#lastProgress = requests.clients.clock.now();
  }

  monitor(
    object: KubeObject,
    current: () => LiveObject,
    assess: ReadinessCheck,
    fail: (failure: ObjectFailure) => void,
  ): PodMonitor {
    const { clock } = this.#requests.clients;
    const pods = new PodWatch(this.#requests, object);
    const over = new AbortController();
    let cancel: (() => void) | undefined;
    let log: Promise<LogTail | undefined> | undefined;
    let loggedPod: string | undefined;

    const scheduleCheck = (): void => {
      if (cancel || !pods.hasFailing || over.signal.aborted) return;
      cancel = clock.after(PAUSE, () => {
        void this.#failureOf(object, current(), pods, assess).then((failure) => {
          cancel = undefined;
          if (failure) fail(failure);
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
    const start = (): void => pods.start(current(), onPod, over.signal);
    const cancelStart = WATCHED.includes(object.type) ? clock.after(runsAsHook(object) ? 0 : PAUSE, start) : undefined;
    this.#awaited.add(pods);

    return {
      failure: async (reason) => {
        const tail = runsAsHook(object) ? ((await this.#lastLogOf(object, current())) ?? (await log)) : undefined;
        return new ObjectFailure(object, reason, { log: tail });
      },
      end: () => {
        if (this.#awaited.delete(pods)) this.#lastProgress = clock.now();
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
    const observed = numberAt(live, 'status', 'observedGeneration') ?? 0;
    if (!runsAsHook(object) && observed < (live.metadata.generation ?? 0)) return undefined;
    const othersAreComing = [...this.#awaited].some((other) => !other.hasFailing);
    const moment = { now: this.#requests.clients.clock.now(), lastProgress: this.#lastProgress, othersAreComing };
    const lost = (await pods.failingOf(live))
      // A Job counts its own crashes, up to its backoffLimit.
      .filter(({ trouble }) => object.type !== 'Job.batch' || podSymptomOf(trouble) === 'pull')
      .filter(({ trouble, since }) => isPermanentFailure(trouble, { ...moment, since }));
    if (lost.length === 0 || assess(withPodsDown(live, lost.length), Infinity).state === 'ready') return undefined;
    const { pod, trouble } = lost[0]!;
    const isCrash = podSymptomOf(trouble) === 'crash';
    const what = isCrash
      ? `keeps crashing (${trouble.restarts} restarts)`
      : `cannot pull ${trouble.image ?? 'its image'}`;
    const log = isCrash ? await logTailOf(this.#requests, this.#prepared, object, pod) : undefined;
    const { message } = podTrouble(withMaskedStatus(pod, maskerFor(this.#prepared)))!;
    return new ObjectFailure(object, `pod ${pod.metadata.name} ${what}: ${message}`, { log });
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
