import type { ResourceType } from '../../cluster/port.ts';
import { builtInType } from '../../kube/built-in-types.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { CRD, servedVersionsOf } from '../../kube/crd.ts';
import { identityOfLive, type LiveMetadata, type LiveObject } from '../../kube/live-object.ts';
import { isCreatedAutomatically } from '../../kube/namespaces.ts';
import { claimPrefixesOf, claimsDeletedByScaling, claimsDeletedWith, deletesClaims } from '../../kube/stateful-set.ts';
import { CLAIM, isRetained } from '../../kube/volumes.ts';
import { cached, compareText } from '../../model/collections.ts';
import { textAt, type JsonObject } from '../../model/json.ts';
import { keyOf, splitApiVersion, typeOf } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import type { Cascade, Dependent, Unlisted } from '../../revision/deletion-policy.ts';
import { isOwnedByStack, stackLabelOf } from '../../revision/ownership.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';
import { LEDGER_LABEL } from '../ledger/secret-store.ts';
import type { Inventory, Listings, MetadataListing } from './listings.ts';
/** Objects of these kinds hold no data of their own, so deleting them with a Namespace loses nothing. */
const EPHEMERAL_KINDS = ['Endpoints', 'Lease'];

export interface CascadeContext {
  readonly id: StackId;
  readonly listings: Listings;
  readonly keys: ReadonlySet<string>;
  /** The UIDs of everything that the run deletes. An object with several owners is deleted with the last of them. */
  readonly deletedUids: ReadonlySet<string>;
}

type OwnerReference = NonNullable<LiveMetadata['ownerReferences']>[number];

/** Finds what Kubernetes deletes together with one object. It only reads, and each instance serves one search. */
export class CascadeSearch {
  readonly #requests: Requests;
  readonly #context: CascadeContext;
  readonly #cluster: string | undefined;
  readonly #found = new Map<string, Dependent>();
  readonly #going = new Set<string>();
  readonly #unlisted = new Map<string, Unlisted>();
  /** By namespace, with `undefined` for the whole cluster. */
  readonly #inventories = new Map<string | undefined, Promise<Inventory>>();
  readonly #owners = new Map<string, Promise<LiveObject | 'gone' | 'unknown'>>();

  constructor(requests: Requests, context: CascadeContext, cluster: string | undefined) {
    this.#requests = requests;
    this.#context = context;
    this.#cluster = cluster;
  }

  async of(root: LiveObject): Promise<Cascade> {
    this.#going.add(root.metadata.uid);
    await this.#expand(root, true);
    return this.#result();
  }

  async ofScaling(set: LiveObject, after: JsonObject): Promise<Cascade> {
    await this.#addClaims(set, claimsDeletedByScaling(set, after));
    return this.#result();
  }

  #result(): Cascade {
    const objects = [...this.#found.values()].sort((a, b) => compareText(keyOf(a), keyOf(b)));
    return { objects, unlisted: [...this.#unlisted.values()] };
  }

  async #add(live: LiveObject, isForeign = false): Promise<void> {
    const { uid, deletionTimestamp } = live.metadata;
    if (this.#going.has(uid)) return;
    this.#going.add(uid);
    const identity = identityOfLive(live, this.#cluster);
    if (!deletionTimestamp)
      this.#found.set(uid, { ...identity, type: typeOf(identity), metadata: live.metadata, isForeign });
    await this.#expand(live, false);
  }

  async #expand(live: LiveObject, isRoot: boolean): Promise<void> {
    const { uid, namespace } = live.metadata;
    const identity = identityOfLive(live, this.#cluster);
    const type = typeOf(identity);
    if (type === 'Namespace') await this.#addNamespaceContents(live.metadata.name);
    if (type === CRD) await this.#addInstances(await this.#whole(live));
    if (type === CLAIM) await this.#addVolume(await this.#whole(live));
    if (isRoot && (type === 'ServiceAccount' || type === 'Service')) await this.#addByName(live);
    if (type === 'StatefulSet.apps') {
      const set = await this.#whole(live);
      if (set && deletesClaims(set, 'whenDeleted')) await this.#addClaims(set, claimsDeletedWith(set));
    }
    // An operator may make its custom resource the owner of a claim.
    const mayOwnClaims = isRoot && namespace !== undefined && !builtInType(identity.group, identity.kind);
    for (const known of (await this.#inventory(namespace)).listings) {
      const isClaims = typeOf(known.type) === CLAIM;
      if (isClaims && mayOwnClaims && known.failure) this.#note(known.type.kind, known.failure, true);
      if (!known.byOwner.has(uid) && !(isClaims && mayOwnClaims && !known.failure)) continue;
      // An annotation may have been added since the inventory was taken.
      const { byOwner } = isRoot || isClaims ? await this.#list(namespace, known.type) : known;
      for (const dependent of byOwner.get(uid) ?? []) {
        if (await this.#losesAllOwners(dependent, new Set())) await this.#add(dependent);
      }
    }
  }

  async #addNamespaceContents(namespace: string): Promise<void> {
    const inventory = this.#context.listings.inventory(this.#requests, { cluster: this.#cluster, namespace }, true);
    this.#inventories.set(namespace, inventory);
    const { listings, undiscovered } = await inventory;
    for (const { name } of undiscovered) this.#note(name, 'unavailable', true);
    for (const { type, failure } of listings) if (failure) this.#note(type.kind, failure, true);
    await this.#addContents(listings.flatMap(({ byUid }) => [...byUid.values()]));
  }

  async #addInstances(crd: LiveObject | undefined): Promise<void> {
    if (!crd || !conditionOf(crd, 'Established')?.isTrue) return;
    const [version] = servedVersionsOf(crd);
    const text = (...path: string[]): string => textAt(crd, 'spec', ...path) ?? '';
    const names = { group: text('group'), kind: text('names', 'kind'), plural: text('names', 'plural') };
    if (!version) return this.#note(names.kind, 'not-served', true);
    const type = { ...names, version, namespaced: text('scope') !== 'Cluster', verbs: [] };
    await this.#addContents([...(await this.#list(undefined, type)).byUid.values()]);
  }

  /**
   * A container's contents are deleted whoever owns them, so all are classified before their dependents are followed.
   */
  async #addContents(all: readonly LiveObject[]): Promise<void> {
    const isLedger = ({ metadata }: LiveObject): boolean =>
      metadata.labels?.[LEDGER_LABEL] === stackLabelOf(this.#context.id);
    const contents = all.filter((live) => !isLedger(live));
    const areOurs = await Promise.all(contents.map((live) => this.#isOurs(live, new Set())));
    await Promise.all(contents.map((live, index) => this.#add(live, !areOurs[index])));
  }

  /** The StatefulSet controller sets the claims' owner references late, so the claims are also found by name. */
  async #addClaims(set: LiveObject, goes: (name: string) => boolean): Promise<void> {
    if (claimPrefixesOf(set).length === 0) return;
    const type = await this.#resolve({ group: '', kind: CLAIM });
    const { byUid } = await this.#list(set.metadata.namespace, type!);
    for (const claim of byUid.values()) if (goes(claim.metadata.name)) await this.#add(claim);
  }

  /** Controllers delete an account's token Secrets and a Service's Endpoints, though no owner reference says so. */
  async #addByName({ kind, metadata: { name, namespace } }: LiveObject): Promise<void> {
    const { listings } = await this.#inventory(namespace);
    const known = listings.find(({ type }) => typeOf(type) === (kind === 'Service' ? 'Endpoints' : 'Secret'));
    for (const other of known?.byUid.values() ?? []) {
      const { annotations, name: own } = other.metadata;
      if (name === (kind === 'Service' ? own : annotations?.['kubernetes.io/service-account.name']))
        await this.#add(other);
    }
  }

  /** A volume is cluster-scoped. An account that may not read it can still delete its own claim. */
  async #addVolume(claim: LiveObject | undefined): Promise<void> {
    const name = textAt(claim, 'spec', 'volumeName');
    const volume = name && (await this.#get({ apiVersion: 'v1', kind: 'PersistentVolume', name }, ''));
    if (typeof volume !== 'object' || textAt(volume, 'spec', 'claimRef', 'uid') !== claim!.metadata.uid) return;
    if (!isRetained(volume)) await this.#add(volume);
  }

  /** An owner that cannot be read is assumed to be deleted, so that no dependent is missed. */
  async #losesAllOwners({ metadata }: LiveObject, visited: Set<string>): Promise<boolean> {
    const { uid, namespace, ownerReferences = [], deletionTimestamp } = metadata;
    if (deletionTimestamp) return true;
    if (visited.has(uid) || ownerReferences.length === 0) return false;
    for (const reference of ownerReferences) {
      if (this.#going.has(reference.uid) || this.#context.deletedUids.has(reference.uid)) continue;
      const owner = await this.#ownerOf(reference, namespace);
      if (typeof owner === 'object' && !(await this.#losesAllOwners(owner, new Set(visited).add(uid)))) return false;
    }
    return true;
  }

  /** Whether the stack made an object, or all of its owners. Owners that own each other count as foreign. */
  async #isOurs(live: LiveObject, visited: Set<string>): Promise<boolean> {
    const { uid, name, namespace = '', ownerReferences = [], deletionTimestamp } = live.metadata;
    const { id, keys } = this.#context;
    const key = keyOf(identityOfLive(live, this.#cluster));
    if (deletionTimestamp || (isOwnedByStack(live, id) && keys.has(key))) return true;
    if (EPHEMERAL_KINDS.includes(live.kind) || isCreatedAutomatically(live.kind, name)) return true;
    if (visited.has(uid) || ownerReferences.length === 0) return false;
    for (const reference of ownerReferences) {
      const owner = await this.#ownerOf(reference, namespace);
      // The garbage collector is about to delete an object whose owner is gone.
      if (owner === 'gone') continue;
      if (owner === 'unknown' || !(await this.#isOurs(owner, new Set(visited).add(uid)))) return false;
    }
    return true;
  }

  #ownerOf(reference: OwnerReference, namespace = ''): Promise<LiveObject | 'gone' | 'unknown'> {
    return cached(this.#owners, reference.uid, async () => {
      const { listings = [] } = (await this.#inventories.get(namespace)) ?? {};
      const listed = listings.find(({ byUid }) => byUid.has(reference.uid))?.byUid.get(reference.uid);
      const owner = listed ?? (await this.#get(reference, namespace));
      return typeof owner === 'object' && owner.metadata.uid !== reference.uid ? 'gone' : owner;
    });
  }

  #inventory(namespace: string | undefined): Promise<Inventory> {
    return cached(this.#inventories, namespace, async () => {
      const scope = { cluster: this.#cluster, namespace };
      const { listings, undiscovered } = await this.#context.listings.inventory(this.#requests, scope, false);
      for (const { name, isAggregated } of undiscovered)
        this.#note(name, isAggregated ? 'aggregated' : 'unavailable', false);
      for (const { type, failure } of listings) if (failure) this.#note(type.kind, failure, false);
      return { listings, undiscovered };
    });
  }

  async #list(namespace: string | undefined, type: ResourceType): Promise<MetadataListing> {
    const listing = await this.#context.listings.ofType(this.#requests, { cluster: this.#cluster, namespace }, type);
    if (listing.failure) this.#note(type.kind, listing.failure, true);
    return listing;
  }

  #note(what: string, why: Unlisted['why'], isReached: boolean): void {
    if (isReached || !this.#unlisted.has(what)) this.#unlisted.set(what, { what, why, isReached });
  }

  /** Reads the full object, because a listing has only metadata and an earlier read may be stale. */
  async #whole({ apiVersion, kind, metadata }: LiveObject): Promise<LiveObject | undefined> {
    const live = await this.#get({ apiVersion, kind, name: metadata.name }, metadata.namespace ?? '');
    if (live === 'unknown') this.#note(kind, 'forbidden', true);
    return typeof live === 'object' ? live : undefined;
  }

  #get(
    { apiVersion, kind, name }: Omit<OwnerReference, 'uid'>,
    namespace: string,
  ): Promise<LiveObject | 'gone' | 'unknown'> {
    const about = { cluster: this.#cluster };
    return this.#resolve({ group: splitApiVersion(apiVersion).group, kind })
      .then((type) => type && this.#requests.send((cluster) => cluster.get({ type, namespace, name }), { about }))
      .then((live) => live ?? 'gone', fallbackOn([400, 403], 'unknown'));
  }

  #resolve(kind: { group: string; kind: string }): Promise<ResourceType | undefined> {
    return this.#requests.send((cluster) => cluster.resolve(kind), { about: { cluster: this.#cluster } });
  }
}
