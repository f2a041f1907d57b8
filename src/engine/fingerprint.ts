import { withEmptyMaps } from '../kube/empty-maps.ts';
import type { LiveMetadata } from '../kube/live-object.ts';
import type { KubeObject } from '../model/object.ts';
import { isCustom } from '../needs/catalog.ts';
import { digestOf } from '../revision/digest.ts';
import { bodyDigestOf } from '../revision/revision.ts';
import { MANAGER } from './marks.ts';

/** All that a fingerprint reads of a live object. */
export type FieldOwners = Pick<LiveMetadata, 'uid' | 'managedFields'>;

/**
 * Stays the same for as long as an object holds what we applied. Whoever changes or removes one of our fields takes it
 * out of our entry in `managedFields`, and whoever applies under our name changes that entry's time, so the metadata
 * alone tells. Ledgers store the result, so a change to it costs one needless apply of each object.
 */
export function fingerprintOf(declared: KubeObject, { metadata }: { metadata: FieldOwners }): string {
  const entries = metadata.managedFields ?? [];
  const ours = entries.find(({ manager, operation }) => manager === MANAGER && operation === 'Apply');
  const others = entries.filter((entry) => entry !== ours).map(({ fieldsV1 }) => fieldsV1 ?? {});
  const fields = ours?.fieldsV1 && withEmptyMaps(ours.fieldsV1, declared.body, others, !isCustom(declared));
  return digestOf(`${bodyDigestOf(declared)}|${metadata.uid}|${ours?.time}|${JSON.stringify(fields)}`).slice(0, 16);
}
