// Plays the node and the storage for one release, and tells from the cluster alone whether it can still get anywhere.
import { conventionalPlural } from '../../src/kube/built-in-types.ts';
import type { Cluster } from '../../src/cluster/port.ts';
import { splitApiVersion } from '../../src/model/object.ts';
import { healthy, writePodStatus } from '../control-plane/kubelet.ts';

const CLUSTER_SCOPED = ['Namespace', 'CustomResourceDefinition', 'PersistentVolume'];
const CLAIM = 'PersistentVolumeClaim';
const named = (apiVersion: string, kind: string, name: string) => ({ apiVersion, kind, metadata: { name } });

export class Observer {
  constructor(
    readonly cluster: Cluster,
    readonly namespace: string,
  ) {}

  addressOf({ apiVersion, kind, metadata }): any {
    const namespaced = !CLUSTER_SCOPED.includes(kind);
    const type = { ...splitApiVersion(apiVersion), kind, plural: conventionalPlural(kind), namespaced };
    return { type, namespace: namespaced ? (metadata.namespace ?? this.namespace) : '', name: metadata.name };
  }

  get(manifest): Promise<any> {
    return this.cluster.get(this.addressOf(manifest));
  }

  /** Binds the claim, and starts each pod that has all that it refers to. */
  async act(): Promise<void> {
    const claim = await this.get(named('v1', CLAIM, 'data'));
    if (claim && !claim.spec.volumeName) {
      const { uid, name, namespace } = claim.metadata;
      const { accessModes, resources } = claim.spec;
      const spec = {
        accessModes,
        capacity: resources.requests,
        hostPath: { path: '/data' },
        claimRef: { uid, name, namespace },
      };
      const volume = { ...named('v1', 'PersistentVolume', uid), spec };
      if (!(await this.get(volume))) await this.cluster.create(this.addressOf(volume), volume, { manager: 'test' });
    }
    for (const pod of await this.#pods()) {
      if (pod.status.phase === 'Pending' && !(await this.lackOf(pod.spec)))
        await writePodStatus(this.cluster, pod, healthy(pod));
    }
  }

  /** Returns something that a pod refers to and that is missing or terminating. */
  async lackOf({ volumes = [], serviceAccountName }: any): Promise<string | undefined> {
    const references = [
      ['ServiceAccount', serviceAccountName === 'default' ? undefined : serviceAccountName],
      ...volumes.flatMap(({ configMap, secret, persistentVolumeClaim }) => [
        ['ConfigMap', configMap?.name],
        ['Secret', secret?.secretName],
        [CLAIM, persistentVolumeClaim?.claimName],
      ]),
    ];
    for (const [kind, name] of references.filter(([, name]) => name)) {
      const live = await this.get(named('v1', kind, name));
      if (!live || live.metadata.deletionTimestamp) return `${kind} ${name}`;
    }
    return undefined;
  }

  /** Says why the object will never be ready, or gone, unless Helm does something. */
  async blockOf(manifest, awaited: 'ready' | 'gone'): Promise<string | undefined> {
    const live = await this.get(manifest);
    if (!live) return awaited === 'ready' ? 'is not there' : undefined;
    if (live.metadata.deletionTimestamp)
      return live.kind === CLAIM && (await this.#isClaimHeld()) ? 'is held by a pod' : undefined;
    const spec = live.spec?.template?.spec;
    if (awaited === 'gone' || !spec) return undefined;
    const isOwn = (pod) =>
      live.kind === 'Job'
        ? pod.metadata.ownerReferences?.[0].uid === live.metadata.uid
        : pod.spec.containers[0].image === spec.containers[0].image;
    if (live.status.succeeded || (await this.#pods()).some((pod) => isOwn(pod) && pod.status.phase !== 'Pending'))
      return undefined;
    const lack = await this.lackOf(spec);
    return lack && `lacks ${lack}`;
  }

  /** Whether a pod mounts the claim that neither the garbage collector nor a rollout is about to remove. */
  async #isClaimHeld(): Promise<boolean> {
    const mounts = (spec) => spec?.volumes?.some(({ persistentVolumeClaim }) => persistentVolumeClaim);
    for (const { spec, metadata } of await this.#pods()) {
      const [owner] = metadata.ownerReferences ?? [];
      if (!mounts(spec) || !owner || metadata.deletionTimestamp) continue;
      const isJob = owner.kind === 'Job';
      const workload = await this.get(
        isJob ? named('batch/v1', 'Job', owner.name) : named('apps/v1', 'Deployment', 'web'),
      );
      const { template } = workload?.spec ?? {};
      if (isJob ? workload?.metadata.uid === owner.uid : mounts(template?.spec)) return true;
    }
    return false;
  }

  async #pods(): Promise<readonly any[]> {
    const { type, namespace } = this.addressOf(named('v1', 'Pod', ''));
    return (await this.cluster.list({ type, namespace })).items;
  }
}
