import { takeInventory, type InventoryOptions, type KindListing, type KindQuery } from '../../cluster/inventory.ts';
import { groupVersionOf } from '../../cluster/kube/paths.ts';
import { ApiError, type Cluster, type Discovery, type ResourceType } from '../../cluster/port.ts';
import { retrying } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { placeLive } from '../../kube/placement.ts';
import { detailOf, recordOf, TOPOLOGY_BINDINGS, type ObjectRecord } from '../../kube/snapshot/records.ts';
import { SNAPSHOT_FORMAT, type SnapshotData, type Unseen } from '../../kube/snapshot/snapshot.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { configuresArgoCd, healthSettingsIn } from '../../load/config/deployer-settings.ts';
import type { Clock } from '../../model/clock.ts';
import { compareText, distinct, groupBy } from '../../model/collections.ts';
import { fromJsonText, listAt, textAt } from '../../model/json.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import { BRIEF_ATTEMPTS } from './requests.ts';

const ARGO_CD = 'ArgoCD.argoproj.io';
const CONTROLLER_TYPES = ['StatefulSet.apps', 'Deployment.apps'];

export interface SnapshotOptions extends Pick<InventoryOptions, 'clock' | 'fallbackNamespaces'> {
  /** Returns `undefined` for a type that is to be left out. By default every type is read in all namespaces. */
  readonly scopeOf?: (type: string) => Pick<KindQuery, 'namespaces'> | undefined;
}

/** Reads what bears on order. The result has a fixed order, and nothing that changes by itself but the time. */
export async function takeSnapshot(cluster: Cluster, options: SnapshotOptions): Promise<SnapshotData> {
  const { clock, scopeOf = (): KindQuery => ({}) } = options;
  const takenAt = formatTimestamp(clock.now());
  const records = new WeakMap<LiveObject, ObjectRecord | undefined>();
  const argoCd = { configs: [] as Manifest[], versions: [] as string[] };
  // Nothing but its record outlives the page that an object came in.
  const trim = (live: LiveObject): LiveObject => {
    const { apiVersion, kind, metadata } = live;
    const manifest = placeLive(live, { file: '', line: 1 });
    if (configuresArgoCd(manifest)) argoCd.configs.push(manifest);
    if (CONTROLLER_TYPES.includes(manifest.type)) argoCd.versions.push(...argoCdVersionOf(live));
    const stub = { apiVersion, kind, metadata: { name: metadata.name, uid: '', resourceVersion: '' } };
    records.set(stub, recordOf(live));
    return stub;
  };
  const hasTopology = ({ types }: Discovery): boolean =>
    types.map(typeOf).some((type) => TOPOLOGY_BINDINGS.includes(type));
  const queryFor = (served: ResourceType, discovery: Discovery): KindQuery | undefined => {
    const type = typeOf(served);
    const [scope, detail] = [scopeOf(type), detailOf(type)];
    // What cannot be watched, such as a pod's metrics, is worked out on request and not stored.
    if (!scope || !served.verbs.includes('watch') || (detail === 'none' && type !== 'Node')) return undefined;
    const isWhole = detail === 'fields' || type === ARGO_CD || (type === 'Node' && hasTopology(discovery));
    return { ...scope, trim, metadataOnly: !isWhole };
  };

  const { discovery, listings } = await takeInventory(cluster, { ...options, queryFor });
  const byType = listings.toSorted((a, b) => compareText(typeOf(a.type), typeOf(b.type)));
  const nodes = byType.find(({ type }) => typeOf(type) === 'Node');
  const recordsOf = ({ items }: KindListing): ObjectRecord[] =>
    items
      .flatMap((item) => records.get(item) ?? [])
      .sort((a, b) => compareText(a.namespace ?? '', b.namespace ?? '') || compareText(a.name, b.name));
  const seen = byType.filter((one) => one !== nodes && (!one.unseen || one.unseen.except.length > 0));
  const kinds = [...groupBy(discovery.served ?? discovery.types, groupVersionOf)].sort(([a], [b]) => compareText(a, b));
  return {
    snapshot: SNAPSHOT_FORMAT,
    takenAt,
    kubernetes: await kubernetesVersionOf(cluster, clock),
    nodes: nodes?.unseen ? undefined : nodes?.items.length,
    nodeDetails: nodes && !nodes.unseen && hasTopology(discovery) ? recordsOf(nodes) : undefined,
    argocd: argoCdSettingsOf(argoCd.configs, distinct(argoCd.versions)),
    kinds: Object.fromEntries(kinds.map(([apiVersion, types]) => [apiVersion, types.map(({ kind }) => kind).sort()])),
    objects: Object.fromEntries(seen.map((listing) => [typeOf(listing.type), recordsOf(listing)])),
    unseen: [
      ...discovery.unavailable.map((apiVersion) => ({ apiVersion, why: 'unavailable' })),
      ...byType.flatMap(unseenOf),
    ],
  };
}

function unseenOf({ type, unseen }: KindListing): Unseen | [] {
  if (!unseen) return [];
  return { kind: typeOf(type), why: unseen.why, ...(unseen.except.length > 0 && { except: unseen.except.toSorted() }) };
}

async function kubernetesVersionOf(cluster: Cluster, clock: Clock): Promise<string | undefined> {
  try {
    const answer = await retrying(async () => cluster.getRaw?.('/version'), { clock, attempts: BRIEF_ATTEMPTS });
    return answer && textAt(fromJsonText(answer), 'gitVersion');
  } catch (error) {
    if (error instanceof ApiError && error.status === 403) return undefined;
    throw error;
  }
}

/** Red Hat's images have tags of another series, so only a tag of an image called argocd counts. */
function argoCdVersionOf(workload: LiveObject): string[] {
  if (!workload.metadata.name.endsWith('application-controller')) return [];
  return listAt(workload, 'spec', 'template', 'spec', 'containers').flatMap(
    (container) => /(?:^|\/)argo-?cd:v?(\d+\.\d+)\./.exec(textAt(container, 'image') ?? '')?.[1] ?? [],
  );
}

/** Of several installations it is not known which deploys the input, so only what they agree on is kept. */
function argoCdSettingsOf(configs: readonly Manifest[], versions: readonly string[]): SnapshotData['argocd'] {
  const all = [...groupBy(configs, ({ namespace }) => namespace).values()].map((own) => {
    const { healthChecks, ...rest } = healthSettingsIn(own);
    return { healthChecks: healthChecks.toSorted(), ...rest };
  });
  const health = distinct(all.map((one) => JSON.stringify(one))).length === 1 ? all[0] : undefined;
  const version = versions.length === 1 ? versions[0] : undefined;
  return health || version ? { version, ...health } : undefined;
}
