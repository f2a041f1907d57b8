import { Informer } from '../../cluster/informer.ts';
import type { Collection, ResourceType } from '../../cluster/port.ts';
import { isOwnedBy, type LiveObject } from '../../kube/live-object.ts';
import { isNewReplicaSet, podLabelsOf } from '../../kube/pods.ts';
import { cached } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { podTrouble, type PodTrouble } from '../../readiness/pods.ts';
import type { Requests } from '../clients/requests.ts';
import { SECRETS } from '../ledger/secret-store.ts';
import { podSymptomOf } from './pod-failure-rules.ts';

const PODS: ResourceType = { ...SECRETS, kind: 'Pod', plural: 'pods' };
const REPLICA_SETS: ResourceType = { ...SECRETS, group: 'apps', kind: 'ReplicaSet', plural: 'replicasets' };

interface FailingPod {
  readonly pod: LiveObject;
  readonly trouble: PodTrouble;
  readonly since: number;
}

/** Watches the pods of one workload, and tracks those that crash or cannot pull their image. */
export class PodWatch {
  readonly #requests: Requests;
  readonly #object: KubeObject;
  readonly #failing = new Map<string, FailingPod>();
  readonly #replicaSets = new Map<string, Promise<LiveObject | undefined>>();

  constructor(requests: Requests, object: KubeObject) {
    this.#requests = requests;
    this.#object = object;
  }

  get hasFailing(): boolean {
    return this.#failing.size > 0;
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
      if (before && before !== after) this.#failing.delete(before);
      if (!after && event) onPod(event);
    });
    void informer.start(this.#requests.clusterOf(this.#object), podsOf(live), { clock, signal });
  }

  /** The failing pods of the current template. Older pods do not count, since the run may be meant to replace them. */
  async failingOf(live: LiveObject): Promise<FailingPod[]> {
    const all = [...this.#failing.values()];
    const isCurrent = await Promise.all(all.map(({ pod }) => this.#isCurrent(pod, live)));
    return all.filter((_, index) => isCurrent[index]);
  }

  #assess(pod: LiveObject, now: number): void {
    const { uid, deletionTimestamp } = pod.metadata;
    const [trouble, before] = [podTrouble(pod), this.#failing.get(uid)];
    const symptom = deletionTimestamp ? undefined : podSymptomOf(trouble);
    const since = symptom === podSymptomOf(before?.trouble) ? before?.since : undefined;
    if (trouble && symptom) this.#failing.set(uid, { pod, trouble, since: since ?? now });
    else this.#failing.delete(uid);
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
    if (!isPodOf(pod, live)) return false;
    if (live.kind === 'StatefulSet')
      return labels['controller-revision-hash'] === textAt(live, 'status', 'updateRevision');
    if (live.kind !== 'DaemonSet') return true;
    return labels['pod-template-generation'] === annotations['deprecated.daemonset.template.generation'];
  }
}

export function podsOf(live: LiveObject): Collection {
  const { name, namespace } = live.metadata;
  if (live.kind === 'Pod') return { type: PODS, namespace, fields: { 'metadata.name': name } };
  return { type: PODS, namespace, labels: podLabelsOf(live) };
}

export function isPodOf(pod: LiveObject, workload: LiveObject): boolean {
  return pod.metadata.uid === workload.metadata.uid || isOwnedBy(pod, workload);
}
