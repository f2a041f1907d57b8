// Makes a replica's ResourceClaims and ComputeDomains before the pods that use them, and deletes them afterwards.
import type { Informer } from '../../cluster/informer.ts';
import type { ResourceType } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { PolicyRule } from '../../controller-runtime/runtime.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { cached, distinct } from '../../model/collections.ts';
import { listAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { claimsOfPod, wantedClaims, type SharedClaim } from '../model/claims.ts';
import { domainOf, mnnvlGroupKey } from '../model/compute-domains.ts';
import { domainName, type Clique, type Replica } from '../model/replica.ts';
import { sharingOf, type Sharing } from '../model/sharing.ts';
import { templateOf } from '../model/template.ts';
import type { Caches } from './caches.ts';
import { childMetadata } from './child-metadata.ts';
import { claimManifest, CLAIMS, templateSpecOf } from './claim-templates.ts';
import type { CliqueContext } from './context.ts';

export const DEVICE_FAILED = 'SharedDeviceFailed';
const DOMAINS = knownType('resource.nvidia.com/v1beta1', 'ComputeDomain');
/** Grove's operator puts this on the ComputeDomains that it makes. */
const GROVE_FINALIZER = 'grove.io/computedomain-finalizer';

export const DEVICE_RULES: PolicyRule[] = [
  ...[CLAIMS, DOMAINS].map(({ group, plural, verbs }) => ({
    apiGroups: [group],
    resources: [plural],
    verbs: [...verbs],
  })),
  { apiGroups: [CLAIMS.group], resources: ['resourceclaimtemplates'], verbs: ['get'] },
];

/** Watches the kinds that a set uses. Until then, its leftovers of those kinds cannot be seen. */
export async function watchDevices(caches: Caches, set: LiveObject): Promise<void> {
  if (sharingOf(set).length > 0) await caches.watchIfServed(CLAIMS);
  if (templateOf(set).cliques.some(({ mnnvlGroup }) => mnnvlGroup)) await caches.watchIfServed(DOMAINS);
}

async function required(caches: Caches, type: ResourceType, field: string): Promise<Informer> {
  const informer = await caches.watchIfServed(type);
  if (informer) return informer;
  throw new Error(`the set has ${field}, but the cluster serves no ${type.kind} in ${type.group}/${type.version}`);
}

/** A claim's spec cannot change, so its template is read only while the claim is missing. */
export async function createClaims({ caches, writer, runtime }: CliqueContext, replica: Replica): Promise<void> {
  const { set, cliques } = replica;
  if (sharingOf(set).length === 0 || !cliques.some(({ object }) => object)) return;
  const claims = await required(caches, CLAIMS, 'resourceSharing');
  const specs = new Map<Sharing, Promise<Readonly<JsonObject>>>();
  const lacking = wantedClaims(replica).filter(({ name, owner }) => owner && !isUsable(claims, name, owner));
  await writer.each(lacking, async (claim) => {
    const { name, entry, owner } = claim;
    const live = claims.get(set.metadata.namespace!, name);
    if (live?.metadata.deletionTimestamp)
      throw new Error(`ResourceClaim ${name} is being deleted, and is made again once no pod uses it`);
    const spec = await cached(specs, entry, () => templateSpecOf(runtime, set, entry));
    await writer.sync(claims, owner!, claimManifest(set, claim, spec), ['devices']);
  });
}

export async function syncComputeDomains({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  const wanted = wantedDomains(replica);
  if (wanted.length === 0) return;
  const key = mnnvlGroupKey(caches.api);
  const domains = await required(caches, DOMAINS, `the annotation ${key}`);
  await writer.each(wanted, async (name) => {
    const live = domains.get(replica.set.metadata.namespace!, name);
    if (live?.metadata.deletionTimestamp) throw new Error(`ComputeDomain ${name} is still being deleted`);
    const labels = { [key]: name.slice(replica.name.length + 1) };
    await writer.sync(domains, replica.set, {
      apiVersion: `${DOMAINS.group}/${DOMAINS.version}`,
      kind: DOMAINS.kind,
      metadata: childMetadata(replica, name, 'pcs-computedomain', { labels }),
      spec: { numNodes: 0, channel: { resourceClaimTemplate: { name } } },
    });
  });
}

/** The domains of the template, and those of PodCliques that an update has yet to reach. */
function wantedDomains(replica: Replica): string[] {
  const current = replica.cliques.flatMap((clique) => domainName(replica, clique) ?? []);
  return distinct([...current, ...replica.cliques.flatMap((clique) => domainFor(replica, clique) ?? [])]);
}

/** A channel that the author wrote into the pod spec is from a domain of their own. */
function domainFor(replica: Replica, { object, template }: Clique): string | undefined {
  const name = domainOf(valueAt(object, 'spec', 'podSpec'));
  return name !== domainOf(template.podSpec) && name?.startsWith(`${replica.name}-`) ? name : undefined;
}

function isUsable(informer: Informer | undefined, name: string, owner: LiveObject | undefined): boolean {
  const live = owner && informer?.get(owner.metadata.namespace!, name);
  return live !== undefined && !live.metadata.deletionTimestamp && controllerUidOf(live) === owner!.metadata.uid;
}

/** Whether all that a pod will refer to is there, and is the set's own. */
export function hasDevices(caches: Caches, replica: Replica, clique: Clique, podIndex: number): boolean {
  const domain = domainFor(replica, clique);
  const isThere = ({ name, owner }: SharedClaim): boolean => isUsable(caches.watched(CLAIMS), name, owner);
  return (
    (!domain || isUsable(caches.watched(DOMAINS), domain, replica.set)) &&
    claimsOfPod(replica, clique, podIndex).every(isThere)
  );
}

/** Deletes the claims of an owner whose pods are gone, so that a successor need not wait for the garbage collector. */
export async function removeClaimsOf({ caches, writer }: CliqueContext, owners: readonly LiveObject[]): Promise<void> {
  const claims = caches.watched(CLAIMS);
  if (!claims) return;
  const owned = owners.flatMap((owner) => caches.childrenOf(owner, claims));
  await writer.each(owned, (claim) => writer.remove(claims, claim));
}

/** Deletes the claims and domains that are not wanted, once no pod refers to them. */
export async function releaseDevices({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  const { set, index, cliques, stopping } = replica;
  await watchDevices(caches, set);
  const [claims, domains] = [caches.watched(CLAIMS), caches.watched(DOMAINS)];
  if (!claims && !domains) return;
  const pods = [
    ...cliques.flatMap(({ pods, leaving }) => [...pods, ...leaving]),
    ...stopping.flatMap(({ pods }) => pods),
  ];
  const specs = pods.map(({ object }) => object.spec);
  if (claims) {
    const namesIn = (spec?: Json): unknown[] =>
      listAt(spec, 'resourceClaims').map((one) => textAt(one, 'resourceClaimName'));
    const kept = new Set([...wantedClaims(replica).map(({ name }) => name), ...specs.flatMap(namesIn)]);
    const owners = [...cliques.flatMap(({ object }) => object ?? []), ...caches.childrenOf(set, caches.groups, index)];
    const owned = [
      ...caches.childrenOf(set, claims, index),
      ...owners.flatMap((one) => caches.childrenOf(one, claims)),
    ];
    const spare = owned.filter(({ metadata }) => !kept.has(metadata.name));
    await writer.each(spare, (claim) => writer.remove(claims, claim));
  }
  if (!domains) return;
  const kept = new Set([...wantedDomains(replica), ...specs.map(domainOf)]);
  await writer.each(caches.childrenOf(set, domains, index), async (domain) => {
    const { name, finalizers = [], deletionTimestamp } = domain.metadata;
    if (kept.has(name) && !deletionTimestamp) return;
    if (!finalizers.includes(GROVE_FINALIZER)) return writer.remove(domains, domain);
    // The change requeues the replica, which then deletes it.
    await writer.patch(domains, domain, {
      metadata: { finalizers: finalizers.filter((one) => one !== GROVE_FINALIZER) },
    });
  });
}

/** Returns the replicas that may wait for a claim. It goes by the name, since Grove labels few claims with their replica. */
export function replicasOfClaim(caches: Caches, set: LiveObject, { metadata }: LiveObject): number[] {
  const index = parseInt(metadata.name.slice(set.metadata.name.length + 1));
  return Number.isNaN(index) ? caches.indices(set) : [index];
}
