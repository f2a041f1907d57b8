import { isCliqueSet } from '../../cliques/model/labels.ts';
import { Informer } from '../../cluster/informer.ts';
import type { Collection } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import { identityOfLive, isOwnedBy, type LiveObject } from '../../kube/live-object.ts';
import { isNewReplicaSet, podLabelsOf } from '../../kube/pods.ts';
import { podRevisionOf } from '../../kube/stateful-set.ts';
import { cached } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { assessPod, podTrouble, type PodTrouble } from '../../readiness/pods.ts';
import type { Requests } from '../clients/requests.ts';
import { cliquePodLabels, isCurrentCliquePod, replicasLostWith } from './clique-pods.ts';
import { podSymptomOf } from './pod-failure-rules.ts';

export const PODS = knownType('v1', 'Pod');
const REPLICA_SETS = knownType('apps/v1', 'ReplicaSet');

export interface UnreadyPod {
  readonly pod: LiveObject;
  readonly trouble: PodTrouble | undefined;
  /** When it was first seen with its present symptom, or with none. */
  readonly since: number;
}

/** Watches the pods of one workload, and tracks those that are not ready. */
export class PodWatch {
  readonly #requests: Requests;
  readonly #object: KubeObject;
  readonly #unready = new Map<string, UnreadyPod>();
  readonly #replicaSets = new Map<string, Promise<LiveObject | undefined>>();

  constructor(requests: Requests, object: KubeObject) {
    this.#requests = requests;
    this.#object = object;
  }

  get unready(): UnreadyPod[] {
    return [...this.#unready.values()];
  }

  get hasFailing(): boolean {
    return this.unready.some(({ trouble }) => podSymptomOf(trouble));
  }

  /** Without permission to watch pods it reports nothing, and the run waits until its timeout. */
  start(live: LiveObject, onPod: (pod: LiveObject) => void, signal: AbortSignal): void {
    const { clock } = this.#requests.clients;
    // Each pod is assessed as it arrives and only its uid is cached, so that healthy pods take next to no memory.
    const informer = new Informer(PODS, (pod) => {
      this.#assess(pod, clock.now());
      onPod(pod);
      return pod.metadata.uid;
    });
    informer.onChange((before, after, event) => {
      if (before && before !== after) this.#unready.delete(before);
      if (!after && event) onPod(event);
    });
    void informer.start(this.#requests.clusterOf(this.#object), podsOf(live), { clock, signal });
  }

  /** Keeps the pods of the current template. Older pods do not count, since the run may be meant to replace them. */
  async currentAmong<Pod extends UnreadyPod>(pods: readonly Pod[], live: LiveObject): Promise<Pod[]> {
    const isCurrent = await Promise.all(pods.map(({ pod }) => this.#isCurrent(pod, live)));
    return pods.filter((_, index) => isCurrent[index]);
  }

  /** Counts the workload's replicas that are lost with these pods. If that cannot be read, none is. */
  async replicasLostWith(pods: readonly UnreadyPod[], live: LiveObject): Promise<number> {
    if (pods.length === 0 || !isCliqueSet(this.#object)) return pods.length;
    const cluster = this.#requests.clusterOf(this.#object);
    return replicasLostWith(
      cluster,
      live,
      pods.map(({ pod }) => pod),
    ).catch(() => 0);
  }

  #assess(pod: LiveObject, now: number): void {
    const { uid, deletionTimestamp } = pod.metadata;
    const [trouble, before] = [podTrouble(pod), this.#unready.get(uid)];
    const since = podSymptomOf(trouble) === podSymptomOf(before?.trouble) ? before?.since : undefined;
    const isWell = !trouble && assessPod(pod, false).state === 'ready';
    if (deletionTimestamp || isWell) this.#unready.delete(uid);
    else this.#unready.set(uid, { pod, trouble, since: since ?? now });
  }

  async #isCurrent(pod: LiveObject, live: LiveObject): Promise<boolean> {
    const { labels = {}, ownerReferences = [], namespace = '' } = pod.metadata;
    const { annotations = {} } = live.metadata;
    if (live.kind === 'Deployment') {
      const name = ownerReferences.find(({ kind }) => kind === 'ReplicaSet')?.name;
      const read = (): Promise<LiveObject | undefined> =>
        this.#requests.clusterOf(this.#object).get({ type: REPLICA_SETS, namespace, name: name! });
      const key = `${name}|${live.metadata.resourceVersion}`;
      const set = name && (await cached(this.#replicaSets, key, read).catch(() => undefined));
      return !!set && isNewReplicaSet(set, live);
    }
    if (isCliqueSet(this.#object)) return isCurrentCliquePod(pod, live);
    if (!isPodOf(pod, live)) return false;
    if (live.kind === 'StatefulSet') return podRevisionOf(pod) === textAt(live, 'status', 'updateRevision');
    if (live.kind !== 'DaemonSet') return true;
    return labels['pod-template-generation'] === annotations['deprecated.daemonset.template.generation'];
  }
}

export function podsOf(live: LiveObject): Collection {
  const { name, namespace } = live.metadata;
  if (live.kind === 'Pod') return { type: PODS, namespace, fields: { 'metadata.name': name } };
  return {
    type: PODS,
    namespace,
    labels: isCliqueSet(identityOfLive(live)) ? cliquePodLabels(live) : podLabelsOf(live),
  };
}

export function isPodOf(pod: LiveObject, workload: LiveObject): boolean {
  return pod.metadata.uid === workload.metadata.uid || isOwnedBy(pod, workload);
}
