// Lists a whole cluster, as far as the account may, and says what it could not see.
import pLimit from 'p-limit';
import type { LiveObject } from '../kube/live-object.ts';
import type { Clock } from '../model/clock.ts';
import { ApiError, hasStatus, type Cluster, type Collection, type Discovery, type ResourceType } from './port.ts';
import { isTransient, retrying } from './retry.ts';

/** A lost connection fails every request on it, so a large burst might never get through. */
export const LISTS_AT_ONCE = 6;
const ATTEMPTS = 5;

/** How to list one kind. */
export interface KindQuery extends Pick<Collection, 'metadataOnly' | 'trim'> {
  /** A namespaced kind is listed in these alone. By default it is listed across the cluster. */
  readonly namespaces?: readonly string[];
}

export interface InventoryOptions {
  readonly clock: Clock;
  /** Returns `undefined` for a kind that is not wanted. */
  readonly queryFor: (type: ResourceType, discovery: Discovery) => KindQuery | undefined;
  /** Where to look for a kind that may not be listed across the cluster. */
  readonly fallbackNamespaces?: readonly string[];
}

export interface KindListing {
  readonly type: ResourceType;
  readonly items: readonly LiveObject[];
  /** Set unless `items` are all that the cluster has. They are then all that the namespaces in `except` have. */
  readonly unseen?: { readonly why: 'forbidden' | 'unavailable' | 'not-asked'; readonly except: readonly string[] };
}

export interface ClusterInventory {
  readonly discovery: Discovery;
  readonly listings: readonly KindListing[];
}

/** It sends nothing but GET requests. It throws if the server cannot be reached, or stops accepting the credentials. */
export async function takeInventory(cluster: Cluster, options: InventoryOptions): Promise<ClusterInventory> {
  const { clock, queryFor, fallbackNamespaces = [] } = options;
  // A 410 says that a long listing has outlived its continue token, so it starts again.
  const isWorthRetrying = (error: unknown): boolean => isTransient(error) || hasStatus(error, 410);
  const limit = pLimit(LISTS_AT_ONCE);
  const send = <T>(request: () => Promise<T>): Promise<T> =>
    retrying(() => limit(request), { clock, attempts: ATTEMPTS, isWorthRetrying });
  const list = (collection: Collection): Promise<LiveObject[] | 'forbidden' | 'unavailable'> =>
    send(() => cluster.list(collection)).then(
      ({ items }) => items,
      (error: unknown) => {
        if (!(error instanceof ApiError) || [0, 401].includes(error.status)) throw error;
        return error.status === 403 ? 'forbidden' : 'unavailable';
      },
    );

  const listKind = async (type: ResourceType, { namespaces, ...query }: KindQuery): Promise<KindListing> => {
    const all = type.namespaced && namespaces ? 'not-asked' : await list({ ...query, type });
    if (typeof all !== 'string') return { type, items: all };
    const places = all === 'unavailable' || !type.namespaced ? [] : (namespaces ?? fallbackNamespaces);
    const parts = await Promise.all(places.map((namespace) => list({ ...query, type, namespace })));
    return {
      type,
      items: parts.flatMap((part) => (typeof part === 'string' ? [] : part)),
      unseen: {
        why: parts.find((part) => typeof part === 'string') ?? all,
        except: places.filter((_, index) => typeof parts[index] !== 'string'),
      },
    };
  };

  const first = await send(() => cluster.discover());
  const discovery = first.unavailable.length > 0 ? await send(() => cluster.discover(first)) : first;
  const listings = discovery.types.flatMap((type) => {
    const query = type.verbs.includes('list') ? queryFor(type, discovery) : undefined;
    return query ? listKind(type, query) : [];
  });
  return { discovery, listings: await Promise.all(listings) };
}
