import type { LiveMetadata } from '../kube/live-object.ts';
import { ourApplyRecord } from '../kube/managed-fields.ts';
import type { KubeObject } from '../model/object.ts';
import { isCustom } from '../needs/builder/object-index.ts';
import { digestOf } from '../revision/digest.ts';
import { bodyDigestOf } from '../revision/revision.ts';

/** All that a fingerprint reads of a live object. */
export type FieldOwners = Pick<LiveMetadata, 'uid' | 'managedFields'>;

/**
 * Stays the same for as long as an object holds what we applied. Whoever changes or removes one of our fields takes it
 * out of our entry in `managedFields`, and whoever applies under our name changes that entry's time, so the metadata
 * alone tells. Ledgers store the result, so a change to it costs one needless apply of each object.
 */
export function fingerprintOf(declared: KubeObject, { metadata }: { metadata: FieldOwners }): string {
  const record = ourApplyRecord(metadata.managedFields ?? [], declared.body, !isCustom(declared));
  return digestOf(`${bodyDigestOf(declared)}|${metadata.uid}|${record}`).slice(0, 16);
}
