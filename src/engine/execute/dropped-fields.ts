import { retryOnConflict } from '../../cluster/retry.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import { firstAt, withValueAt, type FieldStep } from '../../kube/eno-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER, ownsField } from '../../kube/managed-fields.ts';
import { ENO_PREFIX } from '../../model/eno/annotations.ts';
import { isRecord, listAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { fingerprintOf } from '../../revision/fingerprint.ts';
import { bodyDigestOf } from '../../revision/revision.ts';
import { requestBodyOf } from '../write/request-body.ts';
import type { RunContext, WriteResult } from './run-context.ts';

/** The server assigns this manager to the fields of an object that had no managedFields. */
const UNKNOWN_MANAGER = 'before-first-apply';
/** Dropping one of these from a manifest hands it to an autoscaler or a CA injector, so it is not removed. */
const HANDED_OVER = ['replicas', 'caBundle'];

/** Removes the fields that a new revision has dropped and that an apply leaves, because Tideway no longer owns them. */
export class DroppedFields {
  readonly #context: RunContext;
  readonly #former = new Map<string, { object: KubeObject; fingerprint?: string }>();

  constructor(context: RunContext) {
    const { ledger, revision } = context.services.prepared;
    this.#context = context;
    if (!ledger || ledger.revision.number === revision.number) return;
    ledger.revision.entries.forEach(({ object, tombstone }, index) => {
      if (!tombstone) this.#former.set(object.key, { object, fingerprint: ledger.states[index]!.fingerprint });
    });
  }

  /** `before` is the object as it was before the apply that gave `written`. */
  async remove(
    { object, hook }: ObjectLifecycle,
    before: LiveObject | undefined,
    written: WriteResult,
  ): Promise<WriteResult> {
    const context = this.#context;
    const { prepared, requests, policy } = context.services;
    const { composition } = prepared.revision;
    const former = this.#former.get(object.key);
    if (!former?.fingerprint || !before || hook || bodyDigestOf(former.object) === bodyDigestOf(object)) return written;
    if (fingerprintOf(former.object, before) === former.fingerprint) return written;

    const followsEno =
      composition !== undefined || Object.keys(object.annotations).some((key) => key.startsWith(ENO_PREFIX));
    const reclaims = followsEno || (policy.forceConflicts ?? false);
    const [old, fresh] = [former.object, object].map((manifest) => requestBodyOf(manifest, '', prepared.id));
    return retryOnConflict(requests.clients.clock, async (isRetry) => {
      const live = isRetry ? await requests.get(object, context.about(object)) : written.live;
      if (live?.metadata.uid !== before.metadata.uid) return written;
      const result = await context.patchTo(object, written.address, live, withoutDropped(live, old!, fresh!, reclaims));
      prepared.found.record(object, result);
      // Another manager's write between our two is drift, and must not be recorded in the fingerprint.
      const own = fingerprintOf(object, written.live);
      const fingerprint = fingerprintOf(object, live) === own ? written.fingerprint : own;
      return { ...written, live: result, fingerprint, wasUnchanged: written.wasUnchanged && result === live };
    });
  }
}

/**
 * Returns `live` without the fields that `next` drops. With `reclaims`, that includes other managers' fields, as in
 * Eno.
 */
export function withoutDropped(live: LiveObject, former: JsonObject, next: JsonObject, reclaims: boolean): JsonObject {
  const owners = (live.metadata.managedFields ?? []).filter(
    ({ manager, operation, subresource }) =>
      (manager === MANAGER ? operation === 'Apply' : manager !== UNKNOWN_MANAGER && !reclaims) || subresource,
  );
  const dropped = (
    before: Json | undefined,
    after: Json | undefined,
    path: readonly FieldStep[],
  ): (readonly FieldStep[])[] => {
    const last = path.at(-1);
    if (firstAt(live, path) === undefined || (last && 'field' in last && HANDED_OVER.includes(last.field))) return [];
    const isKept = owners.some((entry) => ownsField(entry, ...path));
    if (after === undefined && !isKept && !(isRecord(before) && isShared(path))) return [path];
    if (isRecord(before)) {
      return Object.keys(before).flatMap((field) =>
        dropped(before[field], valueAt(after, field), [...path, { field }]),
      );
    }
    return listAt(before).flatMap((item) => {
      const step = { key: 'name', value: textAt(item, 'name') ?? '' };
      return step.value ? dropped(item, firstAt(after, [step]), [...path, step]) : [];
    });
  };
  return dropped(former, next, []).reduce<JsonObject>((rest, path) => withValueAt(rest, path, undefined), live);
}

/** Others add their own keys to `data`, `spec`, labels and annotations, so those maps are never removed whole. */
function isShared(path: readonly FieldStep[]): boolean {
  const last = path.at(-1)!;
  return path.length === 1 || ('field' in last && ['metadata', 'labels', 'annotations'].includes(last.field));
}
