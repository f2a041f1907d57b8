import type { KubeObject } from '../model/object.ts';
import type { ReleaseRecord } from './release-record.ts';

export interface Entry {
  readonly object: KubeObject;
  /** The index of the entry whose source declares it. */
  readonly parent?: number;
  /** It takes part in the order but is never written, as an Application whose source Tideway runs itself. */
  readonly virtual?: boolean;
  /** Its source was read, and is a child stack. */
  readonly opens?: boolean;
  /** It is never deleted, as a Namespace that an Application only asks to have created. */
  readonly ensured?: boolean;
  /** An earlier revision declared it, and this one does not. */
  readonly tombstone?: boolean;
  /** Why a tombstone must stay for now. */
  readonly held?: string;
  /** It became ready in an earlier revision. */
  readonly existed?: boolean;
  /** For the owner of a Helm release. */
  readonly release?: ReleaseRecord;
  /** For a hook that goes on from an earlier revision: what its runs were called there. */
  readonly run?: string;
}

/** Whether the entry stands for a release whose chart cannot be rendered before its turn. */
export function isUnrendered({ release }: Pick<Entry, 'release'>): boolean {
  return release !== undefined && release.inputs === undefined;
}

/** Whether the entry stands for a release that may render differently once the cluster's objects or kinds change. */
export function asksCluster(entry: Pick<Entry, 'release'>): boolean {
  return isUnrendered(entry) || (entry.release?.reads.some(({ path }) => path !== '/version') ?? false);
}

/** Returns the Application, Kustomization or HelmRelease whose source declares an entry, under `--follow`. */
export function ownerOf({ parent }: Entry, entries: readonly Entry[]): Entry | undefined {
  return parent === undefined ? undefined : entries[parent];
}

/** Whether an entry was removed from its source, and did not leave together with it. Such a hook never runs again. */
export function isWithdrawn(entry: Entry, entries: readonly Entry[]): boolean {
  return entry.tombstone === true && !ownerOf(entry, entries)?.tombstone;
}

export function declaredIn(entries: readonly Entry[]): KubeObject[] {
  return entries.filter(({ tombstone }) => !tombstone).map(({ object }) => object);
}

export function tombstonesIn(entries: readonly Entry[]): Set<KubeObject> {
  return new Set(entries.filter(({ tombstone }) => tombstone).map(({ object }) => object));
}
