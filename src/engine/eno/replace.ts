import type { LiveObject } from '../../kube/live-object.ts';
import { isOn, REPLACE } from '../../model/eno/annotations.ts';
import { recordAt, toJsonText, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { digestOf } from '../../revision/digest.ts';
import { bodyDigestOf } from '../../revision/revision.ts';
import { SERVER_FIELDS, type Body } from '../act/body.ts';
import { fingerprintOf } from '../fingerprint.ts';
import { STACK_LABEL } from '../marks.ts';

/** What a PUT would leave: the body, and of the live object only what the server keeps for itself. */
export function replacementOf(live: LiveObject, body: Body): JsonObject {
  const kept = Object.entries(live.metadata).filter(([field]) => SERVER_FIELDS.has(field));
  return { ...body, status: live.status, metadata: { ...body.metadata, ...Object.fromEntries(kept) } };
}

/** The fingerprint of an object that has been written as `declared`. */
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
