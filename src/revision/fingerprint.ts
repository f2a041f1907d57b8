import { isCustom } from '../kube/group-kind.ts';
import type { LiveMetadata, LiveObject } from '../kube/live-object.ts';
import { ourApplyRecord } from '../kube/managed-fields.ts';
import { isOn, REPLACE } from '../model/eno/annotations.ts';
import { isRecord, recordAt, toJsonText, type Json, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { digestOf } from './digest.ts';
import { STACK_LABEL } from './ownership.ts';
import { bodyDigestOf } from './revision.ts';

/** All that a fingerprint reads of a live object. */
export type FieldOwners = Pick<LiveMetadata, 'uid' | 'managedFields'>;

/**
 * Returns a digest that stays the same while an object holds what we applied. It needs only metadata: changing one of
 * our fields removes it from our entry in `managedFields`, and applying under our name changes that entry's time.
 * Ledgers store the digest, so changing how it is computed costs one needless apply of each object.
 */
export function fingerprintOf(declared: KubeObject, { metadata }: { metadata: FieldOwners }): string {
  return fingerprintFrom(bodyDigestOf(declared), declared.body, !isCustom(declared), metadata);
}

/** Returns `fingerprintOf` for one manifest. It keeps little of that manifest, so it may be held for long. */
export function fingerprinterOf(declared: KubeObject): (owners: FieldOwners) => string {
  const { metadata, ...content } = declared.body;
  const [digest, shape, isBuiltIn] = [bodyDigestOf(declared), withoutTexts(content), !isCustom(declared)];
  return (owners) => fingerprintFrom(digest, shape, isBuiltIn, owners);
}

function fingerprintFrom(digest: string, body: JsonObject, isBuiltIn: boolean, owners: FieldOwners): string {
  const record = ourApplyRecord(owners.managedFields ?? [], body, isBuiltIn);
  return digestOf(`${digest}|${owners.uid}|${record}`).slice(0, 16);
}

/** Lists stay whole, since `managedFields` names their items by value. */
function withoutTexts(map: JsonObject): JsonObject {
  const blank = (value: Json | undefined): Json | undefined =>
    isRecord(value) ? withoutTexts(value) : typeof value === 'string' ? '' : value;
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, blank(value)]));
}

/** Returns the fingerprint that suits how the object is written: by Eno's `replace`, or by server-side apply. */
export function fingerprintAs(declared: KubeObject, live: LiveObject): string {
  return isOn(declared, REPLACE) ? contentFingerprintOf(declared, live) : fingerprintOf(declared, live);
}

/**
 * Changes when a replaced object drifts. Labels and annotations of others do not count: a controller that puts its
 * own back at once, as a Deployment's does, would keep the two writing for ever.
 */
function contentFingerprintOf(declared: KubeObject, live: LiveObject): string {
  const { metadata } = live;
  const ours = (field: 'labels' | 'annotations'): unknown[] =>
    [...Object.keys(declared[field]), STACK_LABEL].map((key) => recordAt(metadata, field)[key]);
  const fields = Object.entries(live)
    .filter(([field]) => field !== 'status' && field !== 'metadata')
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const parts = [bodyDigestOf(declared), metadata.uid, ours('labels'), ours('annotations'), fields];
  return digestOf(toJsonText(parts)).slice(0, 16);
}
