import { ApiError, hasStatus, type Cluster, type Collection } from '../../cluster/port.ts';
import { keepMarkOf, type Cause } from '../../deployers/own/keep-marks.ts';
import { cached } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import type { LiveObject } from '../../model/live-object.ts';
import { splitApiVersion, type KubeObject } from '../../model/object.ts';
import { CRD } from '../../model/stack.ts';
import { LEDGER_LABEL } from '../ledger/shelf.ts';
import { bearsMark, labelOf } from '../marks.ts';
import type { Scene } from './scene.ts';

/** They record or coordinate, and are worth nothing without what made them. */
const PASSING_KINDS = new Set(['Event', 'Endpoints', 'Lease']);
/** What Kubernetes, and OpenShift and Istio with it, put in every namespace. */
const EVERYWHERE = new Set([
  'ServiceAccount/default',
  'ConfigMap/kube-root-ca.crt',
  'ConfigMap/openshift-service-ca.crt',
  'ConfigMap/istio-ca-root-cert',
]);

export function isHolder({ type }: KubeObject): boolean {
  return type === 'Namespace' || type === CRD;
}

/** Names what would go with a Namespace or a CRD though the stack has no right to delete it. */
export async function strangersIn(scene: Scene, holder: KubeObject, cause: Cause): Promise<string[]> {
  const { requests, prepared } = scene.tools;
  const send = <T>(request: (to: { cluster: Cluster }) => Promise<T>): Promise<T> =>
    requests.send(request, scene.about(holder));
  const owners = new Map<string, Promise<boolean>>();

  const isOurs = async (live: LiveObject): Promise<boolean> => {
    const { labels, ownerReferences = [], namespace = '', deletionTimestamp } = live.metadata;
    if (deletionTimestamp || labels?.[LEDGER_LABEL] === labelOf(prepared.id)) return true;
    if (bearsMark(live, prepared.id) && ownerReferences.length === 0) return !keepMarkOf(live.metadata, cause);
    const verdicts = ownerReferences.map(({ apiVersion, kind, name, uid }) =>
      cached(owners, uid, async () => {
        const type = await send(({ cluster }) => cluster.resolve({ group: splitApiVersion(apiVersion).group, kind }));
        const owner = type && (await send(({ cluster }) => cluster.get({ type, namespace, name })));
        // The garbage collector is about to take what has lost its owner. Owners that own each other count as foreign.
        owners.set(uid, Promise.resolve(owner?.metadata.uid !== uid));
        const verdict = owner?.metadata.uid !== uid || (await isOurs(owner));
        owners.set(uid, Promise.resolve(verdict));
        return verdict;
      }),
    );
    return verdicts.length > 0 && (await Promise.all(verdicts)).every(Boolean);
  };

  const strangers: string[] = [];
  const collections = await send(({ cluster }) => collectionsIn(cluster, holder));
  const listings = collections.map((collection) =>
    send(({ cluster }) => cluster.list(collection, { metadataOnly: true })).catch((error) => {
      if (!hasStatus(error, 403, 404, 405)) throw error;
      if (error.status === 403) strangers.push(`any ${collection.type.kind}, which you may not list`);
      return { items: [] };
    }),
  );
  for (const live of (await Promise.all(listings)).flatMap(({ items }) => items)) {
    const { name, namespace } = live.metadata;
    if (EVERYWHERE.has(`${live.kind}/${name}`) || (await isOurs(live))) continue;
    strangers.push(`${live.kind} ${namespace && holder.type === CRD ? `${namespace}/` : ''}${name}`);
  }
  return strangers;
}

async function collectionsIn(cluster: Cluster, holder: KubeObject): Promise<Collection[]> {
  if (holder.type === CRD) {
    const [group = '', kind = ''] = [
      textAt(holder.body, 'spec', 'group'),
      textAt(holder.body, 'spec', 'names', 'kind'),
    ];
    const type = await cluster.resolve({ group, kind });
    return type ? [{ type }] : [];
  }
  const { types, unavailable } = await cluster.discover();
  // The Namespace could not finish terminating either, so this is worth waiting for.
  if (unavailable.length > 0) {
    throw new ApiError(503, 'ServiceUnavailable', `its contents cannot be listed while ${unavailable[0]} is down`);
  }
  return types
    .filter(({ namespaced, verbs }) => namespaced && verbs.includes('list') && verbs.includes('delete'))
    .filter(({ kind }) => !PASSING_KINDS.has(kind))
    .map((type) => ({ type, namespace: holder.name }));
}
