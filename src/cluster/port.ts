import type { LiveObject } from '../kube/live-object.ts';
import type { Json, JsonObject } from '../model/json.ts';

export interface ResourceType {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
}

export type KindName = { group: string; kind: string; version?: string };

/** One object. The namespace is ignored for a cluster-scoped type. */
export interface Address {
  readonly type: ResourceType;
  readonly namespace: string;
  readonly name: string;
}

/** The objects of one type: in all namespaces if none is named. Selectors are conjunctions of equalities. */
export interface Collection {
  readonly type: ResourceType;
  readonly namespace?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly fields?: Readonly<Record<string, string>>;
  /** A label that the objects must have, with any value. */
  readonly labelled?: string;
  /** Listed items carry nothing but their type and metadata, and watches may leave out the rest too. */
  readonly metadataOnly?: boolean;
  /** `list` keeps what this returns of each item, page by page, so that a large listing is never in memory whole. */
  readonly trim?: (item: LiveObject) => LiveObject;
}

export interface Listing {
  readonly items: LiveObject[];
  readonly resourceVersion: string;
}

export interface RequestOptions {
  /** Receives the text of each Warning header in the answer. It may quote what was sent. */
  readonly onWarning?: (text: string) => void;
}

export interface WriteOptions extends RequestOptions {
  /** The field manager; `tideway` by default. */
  readonly manager?: string;
  readonly subresource?: 'status' | 'scale';
  /** A creation is validated and admitted before the server finds that its name is taken. */
  readonly dryRun?: boolean;
}

export interface ApplyOptions extends WriteOptions {
  readonly force?: boolean;
}

export interface DeleteOptions extends RequestOptions {
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly propagation?: 'Background' | 'Foreground' | 'Orphan';
}

export type WatchEvent =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED'; readonly object: LiveObject }
  | { readonly type: 'BOOKMARK'; readonly resourceVersion: string };

export interface Discovery {
  /** One version of each kind, the preferred one. */
  readonly types: readonly ResourceType[];
  /** Every version of each kind. Without it, `types` are all that is known. */
  readonly served?: readonly ResourceType[];
  /** Group versions that did not answer, such as one behind a dead APIService. */
  readonly unavailable: readonly string[];
}

/**
 * A Kubernetes API server. Each call is one attempt and fails with an `ApiError`: retries belong to the caller,
 * so that they are the same against the real and the embedded cluster.
 */
export interface Cluster {
  /**
   * How a kind is served, in its preferred version unless one is named. Hits are cached, misses are not.
   * `undefined` means that the server does not serve it; a group that does not answer is an error.
   */
  resolve(kind: KindName): Promise<ResourceType | undefined>;
  /** Given an earlier result, it asks only the group versions that did not answer then. */
  discover(earlier?: Discovery): Promise<Discovery>;
  /**
   * `undefined` means that the object is absent. If the address's version is no longer served, `get` and `delete` use
   * one that is, and fail with a 503 while the kind's CRD serves none.
   */
  get(address: Address): Promise<LiveObject | undefined>;
  /** Every page of the collection. */
  list(collection: Collection): Promise<Listing>;
  /**
   * Server-side apply. In the body, `metadata.uid` demands that very object, and `metadata.resourceVersion`
   * demands that version of an object that exists.
   */
  apply(address: Address, body: JsonObject, options?: ApplyOptions): Promise<LiveObject>;
  create(address: Address, body: JsonObject, options?: WriteOptions): Promise<LiveObject>;
  /** A JSON merge patch. `metadata.resourceVersion` in it is a precondition. */
  patch(address: Address, patch: Json, options?: WriteOptions): Promise<LiveObject>;
  /** The object if it lingers with a deletion timestamp; `undefined` if it is gone, or never was there. */
  delete(address: Address, options?: DeleteOptions): Promise<LiveObject | undefined>;
  /** Changes after `resourceVersion`. Ends when the server hangs up or the signal aborts; throws a 410 if too old. */
  watch(collection: Collection, resourceVersion: string, signal: AbortSignal): AsyncIterable<WatchEvent>;
  /** The same server over the same connections, impersonating a user. Only a real cluster can. */
  as?(user: string): Cluster;
  /** Runs a command in a pod, and gives how it ended. Only a real cluster can. */
  exec?(pod: Address, command: Command): Promise<Exit>;
  /** GETs a path of the API, with its query, and gives the body as it came. Only a real cluster can. */
  getRaw?(path: string, accept?: string): Promise<string>;
  /** Fails whatever is in flight and lets the process exit. */
  close(): void;
}

export interface Command {
  readonly container: string;
  readonly argv: readonly string[];
  readonly input: Buffer;
  readonly onOutput: (stream: 'stdout' | 'stderr', bytes: Buffer) => void;
  readonly signal: AbortSignal;
}

/** A command that could not be started has no code. */
export type Exit = { readonly code: number } | { readonly failure: string };

export interface StatusCause {
  readonly reason?: string;
  readonly message?: string;
  readonly field?: string;
}

/** A refusal by the API server. Status 0 means that no answer arrived, so a write may or may not have happened. */
export class ApiError extends Error {
  readonly causes: readonly StatusCause[];
  readonly retryAfterMs: number | undefined;
  /** The object that the server's Status names. A 404 that names none is about the path, and not about an object. */
  readonly objectName: string | undefined;

  constructor(
    readonly status: number,
    /** The `reason` of the server's Status, such as `Conflict`; for status 0, `Unreachable` or `Untrusted` (TLS). */
    readonly reason: string,
    message: string,
    details: { causes?: readonly StatusCause[]; retryAfterMs?: number; objectName?: string } = {},
  ) {
    super(message);
    this.causes = details.causes ?? [];
    this.retryAfterMs = details.retryAfterMs;
    this.objectName = details.objectName;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}
