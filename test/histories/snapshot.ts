// What a history's part of the cluster holds, read with no discovery and none of the engine's code.
import { hasStatus, type Address, type Cluster } from '../../src/cluster/port.ts';
import { sleep, type Clock } from '../../src/model/clock.ts';
import type { Names } from './items.ts';

/** Live objects by `keyOf`. */
export type Snapshot = Map<string, any>;

const CLUSTER_SCOPED = ['Namespace', 'CustomResourceDefinition', 'ValidatingWebhookConfiguration'];
const NAMESPACED = {
  ConfigMap: 'v1',
  Secret: 'v1',
  PersistentVolumeClaim: 'v1',
  Pod: 'v1',
  StatefulSet: 'apps/v1',
  Deployment: 'apps/v1',
  Job: 'batch/v1',
};
const POLL_INTERVAL = 300;
const LONGEST_SETTLING = 120_000;

/** `Kind/namespace/name`, for a manifest, a live object or an identity in Tideway's output. */
export function keyOf(object: any, home = ''): string {
  const { name, namespace } = object.metadata ?? object;
  return `${object.kind}/${CLUSTER_SCOPED.includes(object.kind) ? '' : namespace || home}/${name}`;
}

export function addressOf({ apiVersion, kind, metadata }: any): Address {
  const [version, group = ''] = apiVersion.split('/').reverse();
  const namespaced = !CLUSTER_SCOPED.includes(kind);
  const type = { group, version, kind, plural: `${kind.toLowerCase()}s`, namespaced, verbs: [] };
  return { type, namespace: metadata.namespace ?? '', name: metadata.name };
}

export const ownersOf = (live: any): string[] => (live.metadata.ownerReferences ?? []).map(({ uid }) => uid);

export class Observer {
  constructor(
    private readonly cluster: Cluster,
    private readonly clock: Clock,
    private readonly names: Names,
  ) {}

  /** Reads the cluster at once, and again until Kubernetes' controllers have nothing left to do. */
  async settle(): Promise<{ atOnce: Snapshot; settled: Snapshot }> {
    const deadline = this.clock.now() + LONGEST_SETTLING;
    const atOnce = await this.#read();
    for (let snapshot = atOnce, polls = 1; ; snapshot = await this.#read(), polls++) {
      const pending = await this.#pendingIn(snapshot);
      if (!pending) return { atOnce, settled: snapshot };
      if (this.clock.now() > deadline) throw new Error(`The cluster does not settle: ${pending}`);
      await sleep(this.clock, POLL_INTERVAL * polls);
    }
  }

  async #read(): Promise<Snapshot> {
    const { home, data, widgets, gadgets } = this.names;
    const get = (apiVersion: string, kind: string, name: string) =>
      this.cluster.get(addressOf({ apiVersion, kind, metadata: { name } }));
    const [dataNamespace, ...crds]: any[] = await Promise.all([
      get('v1', 'Namespace', data),
      get('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${widgets}`),
      get('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `gadgets.${gadgets}`),
    ]);
    const customKinds = crds
      .filter(Boolean)
      .map(({ spec }) => [spec.names.kind, `${spec.group}/${spec.versions.find(({ storage }) => storage).name}`]);
    const list = async (apiVersion: string, kind: string, namespace?: string) =>
      (await this.cluster.list({ type: addressOf({ apiVersion, kind, metadata: {} }).type, namespace })).items;
    try {
      const contents = await Promise.all([
        ...(dataNamespace ? [home, data] : [home]).flatMap((namespace) =>
          [...Object.entries(NAMESPACED), ...customKinds].map(([kind, version]) => list(version, kind, namespace)),
        ),
        list('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration').then((all) =>
          all.filter(({ metadata }) => metadata.name.startsWith(`${home}-`)),
        ),
      ]);
      const objects = [dataNamespace, ...crds, ...contents.flat()].filter((live) => live && !isBookkeeping(live));
      return new Map(objects.map((live) => [keyOf(live), live]));
    } catch (error) {
      // A version of a CRD is served a moment after it is stored, and its cache takes another moment to start.
      if (!hasStatus(error, 404, 429)) throw error;
      await sleep(this.clock, POLL_INTERVAL);
      return this.#read();
    }
  }

  /** Names something that a controller has yet to do. */
  async #pendingIn(snapshot: Snapshot): Promise<string | undefined> {
    const objects = [...snapshot.values()];
    const uids = new Set(objects.map(({ metadata }) => metadata.uid));
    for (const [key, live] of snapshot) {
      if (live.metadata.deletionTimestamp) return `${key} is terminating`;
      const owners = (live.metadata.ownerReferences ?? []).filter(({ kind }) => kind !== 'ReplicaSet');
      if (owners.length > 0 && !owners.some(({ uid }) => uids.has(uid))) {
        // The garbage collector learns of new kinds only every 30 seconds, so its work on those is done for it.
        if ([live, ...owners].some(({ kind }) => kind === 'Widget' || kind === 'Gadget'))
          await this.cluster.delete(addressOf(live));
        return `${key} has lost its owners`;
      }
      if (live.kind === 'StatefulSet' && !isRolledOut(live, snapshot)) return `${key} is rolling out`;
    }
    return undefined;
  }
}

function isRolledOut({ metadata, spec, status = {} }: any, snapshot: Snapshot): boolean {
  const counts = [status.replicas, status.readyReplicas, status.updatedReplicas];
  // The embedded cluster has no pods.
  const pods = [...snapshot.values()].filter((live) => live.kind === 'Pod' && ownersOf(live).includes(metadata.uid));
  // The kinds are listed side by side, so the claims and the pods may be from before the status.
  const hasClaims = Array.from({ length: spec.replicas }).every((_, index) => {
    const ordinal = (spec.ordinals?.start ?? 0) + index;
    const claim = snapshot.get(`PersistentVolumeClaim/${metadata.namespace}/data-${metadata.name}-${ordinal}`);
    const isToBeOwned = spec.persistentVolumeClaimRetentionPolicy.whenDeleted === 'Delete';
    const hasPod = snapshot.has(`Pod/${metadata.namespace}/${metadata.name}-${ordinal}`) || pods.length === 0;
    return claim && hasPod && ownersOf(claim).includes(metadata.uid) === isToBeOwned;
  });
  return (
    status.observedGeneration === metadata.generation &&
    counts.every((count) => (count ?? 0) === spec.replicas) &&
    pods.length <= spec.replicas &&
    hasClaims
  );
}

function isBookkeeping({ metadata: { name } }: any): boolean {
  return name === 'kube-root-ca.crt' || name.startsWith('tideway.');
}
