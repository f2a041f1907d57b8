import type { LiveObject } from '../../kube/live-object.ts';
import { withMaskedStatus } from '../../kube/secrets/mask-status.ts';
import { compareText } from '../../model/collections.ts';
import { numberAt, recordAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { runsAsHook } from '../../model/workload.ts';
import { podTrouble } from '../../readiness/pods.ts';
import type { Requests } from '../clients/requests.ts';
import type { Prepared } from '../prepare/prepared-run.ts';
import { maskerFor } from '../prepare/run-maskers.ts';
import { Failure, type LogTail } from '../walk/run-events.ts';
import { failedContainerOf, logTailOf } from './log-tail.ts';
import { ailmentOf, persists } from './pod-failure-rules.ts';
import { isOf, podsOf, PodWatch } from './pod-watch.ts';
import type { Assessor } from './readiness-checker.ts';

const WATCHED = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps', 'Job.batch', 'Pod'];
/**
 * Pods are watched only if their workload is not ready after this long. A failing pod is checked again at this
 * interval.
 */
const PAUSE = 1000;

/** Monitors the pods of one object that is not ready yet. */
export interface Vigil {
  /** Builds the failure of an object whose status says that it has failed, with its pod's log if there is one. */
  failure(reason: string): Promise<Failure>;
  end(): void;
}

/** Fails a workload whose pods will never run, long before a timeout or a progress deadline would. */
export class Sentinel {
  readonly #requests: Requests;
  readonly #prepared: Prepared;
  /** The pod watches of all objects that the run is currently waiting for. */
  readonly #awaited = new Set<PodWatch>();
  #lastProgress: number;

  constructor(requests: Requests, prepared: Prepared) {
    this.#requests = requests;
    this.#prepared = prepared;
    this.#lastProgress = requests.site.clock.now();
  }

  attend(object: KubeObject, current: () => LiveObject, assess: Assessor, fail: (failure: Failure) => void): Vigil {
    const { clock } = this.#requests.site;
    const pods = new PodWatch(this.#requests, object);
    const over = new AbortController();
    let cancel: (() => void) | undefined;
    let log: Promise<LogTail | undefined> | undefined;
    let loggedPod: string | undefined;

    const scheduleCheck = (): void => {
      if (cancel || !pods.hasAiling || over.signal.aborted) return;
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
      if (!isNew || !isOf(pod, current()) || !failedContainerOf(pod)) return;
      loggedPod = pod.metadata.uid;
      log = logTailOf(this.#requests, this.#prepared, object, pod);
    };
    const start = (): void => pods.start(current(), onPod, over.signal);
    const cancelStart = WATCHED.includes(object.type) ? clock.after(runsAsHook(object) ? 0 : PAUSE, start) : undefined;
    this.#awaited.add(pods);

    return {
      failure: async (reason) => {
        const tail = runsAsHook(object) ? ((await this.#lastLogOf(object, current())) ?? (await log)) : undefined;
        return new Failure(object, reason, { log: tail });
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
    assess: Assessor,
  ): Promise<Failure | undefined> {
    const observed = numberAt(live, 'status', 'observedGeneration') ?? 0;
    if (!runsAsHook(object) && observed < (live.metadata.generation ?? 0)) return undefined;
    const othersAreComing = [...this.#awaited].some((other) => !other.hasAiling);
    const moment = { now: this.#requests.site.clock.now(), lastProgress: this.#lastProgress, othersAreComing };
    const lost = (await pods.ailingOf(live))
      // A Job counts its own crashes, up to its backoffLimit.
      .filter(({ trouble }) => object.type !== 'Job.batch' || ailmentOf(trouble) === 'pull')
      .filter(({ trouble, since }) => persists(trouble, { ...moment, since }));
    if (lost.length === 0 || assess(withPodsDown(live, lost.length), Infinity).state === 'ready') return undefined;
    const { pod, trouble } = lost[0]!;
    const isCrash = ailmentOf(trouble) === 'crash';
    const what = isCrash
      ? `keeps crashing (${trouble.restarts} restarts)`
      : `cannot pull ${trouble.image ?? 'its image'}`;
    const log = isCrash ? await logTailOf(this.#requests, this.#prepared, object, pod) : undefined;
    const { message } = podTrouble(withMaskedStatus(pod, maskerFor(this.#prepared)))!;
    return new Failure(object, `pod ${pod.metadata.name} ${what}: ${message}`, { log });
  }

  async #lastLogOf(object: KubeObject, live: LiveObject): Promise<LogTail | undefined> {
    const listing = await this.#requests
      .clusterOf(object)
      .list(podsOf(live))
      .catch(() => undefined);
    const pods = (listing?.items ?? [])
      .filter((pod) => isOf(pod, live))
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
