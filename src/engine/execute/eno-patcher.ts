import jsonPatch, { type Operation } from 'fast-json-patch';
import { hasStatus, type Address } from '../../cluster/port.ts';
import { readinessGroupOf } from '../../deployers/eno/annotations.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { withoutSecrets } from '../../kube/secrets/maskers.ts';
import { DISABLE_UPDATES, isOn } from '../../model/eno/annotations.ts';
import { deletesTarget, operationsOf, patchFinder, targetOf } from '../../model/eno/patch.ts';
import { isRecord, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import { digestOf } from '../../revision/digest.ts';
import { declaredIn } from '../../revision/entry.ts';
import { fingerprintAs } from '../../revision/fingerprint.ts';
import { bodyDigestOf } from '../../revision/revision.ts';
import { withOverrides } from '../prepare/eno-overrides.ts';
import { patchRunOf } from '../prepare/planned-deletions.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { maskerFor } from '../prepare/run-maskers.ts';
import { ObjectFailure } from '../walk/run-events.ts';
import { validateSuccessor } from '../write/recreation.ts';
import { requestBodyOf } from '../write/request-body.ts';
import type { Deleter } from './deleter.ts';
import type { RunContext, WriteResult } from './run-context.ts';

const LIST_POSITION = /\/(\d+|-)$/;

/** Carries out Eno's Patches. A target gets no ownership annotation, so the stack never prunes it or tears it down. */
export class EnoPatcher {
  readonly #context: RunContext;
  readonly #deleter: Deleter;
  /** For each Patch whose target the stack also declares, the target's manifest. */
  readonly #manifests: ReadonlyMap<KubeObject, KubeObject>;
  readonly #patched: ReadonlySet<KubeObject>;

  constructor(context: RunContext, deleter: Deleter) {
    this.#context = context;
    this.#deleter = deleter;
    this.#manifests = manifestsByPatch(context.services.prepared);
    this.#patched = new Set(this.#manifests.values());
  }

  isPatched(manifest: KubeObject): boolean {
    return this.#patched.has(manifest);
  }

  /** Applies `patch`, which is the object after its overrides. It fails with a conflict if `live` is out of date. */
  async apply(
    lifecycle: ObjectLifecycle,
    patch: KubeObject,
    address?: Address,
    live?: LiveObject,
  ): Promise<WriteResult | undefined> {
    const context = this.#context;
    const { prepared, ledgerWriter } = context.services;
    const manifest = this.#manifests.get(lifecycle.object);
    const isFollowed = manifest && (deletesTarget(patch) || readinessGroupOf(patch) < readinessGroupOf(manifest));
    const isSpent = isFollowed && context.stateOf(lifecycle).runs?.[patchRunOf(prepared.revision)] === 'done';
    let written: WriteResult | undefined;
    if (live && address && !isSpent) {
      if (deletesTarget(patch)) await this.#delete(lifecycle.object, manifest, address, live);
      else if (!isOn(patch, DISABLE_UPDATES)) written = await this.#edit(lifecycle, patch, address, live);
    }
    if (isFollowed) {
      // A Job that a Patch deletes is meant to run again.
      if (!isSpent && deletesTarget(patch)) context.record({ object: manifest }, { runs: undefined });
      // This is stored before the manifest is written. Otherwise a resumed run would apply the Patch over the manifest.
      context.record(lifecycle, { runs: { [patchRunOf(prepared.revision)]: 'done' } });
      if (!isSpent) await ledgerWriter.flush();
    } else if (manifest && written && !written.wasUnchanged && this.#isAsWritten(manifest, live!)) {
      // What the stack's own Patch changed is not drift.
      const declared = withOverrides(manifest, written.live, prepared.revision.composition);
      context.record({ object: manifest }, { fingerprint: fingerprintAs(declared, written.live) });
    }
    return written;
  }

  #isAsWritten(manifest: KubeObject, live: LiveObject): boolean {
    const context = this.#context;
    const declared = withOverrides(manifest, live, context.services.prepared.revision.composition);
    return fingerprintAs(declared, live) === context.stateOf({ object: manifest }).fingerprint;
  }

  async #edit(lifecycle: ObjectLifecycle, patch: KubeObject, address: Address, live: LiveObject): Promise<WriteResult> {
    const fingerprint = digestOf(`${bodyDigestOf(patch)}|${live.metadata.uid}`).slice(0, 16);
    const wasApplied = this.#context.stateOf(lifecycle).fingerprint === fingerprint;
    const unchanged = { live, address, wasUnchanged: true, fingerprint };
    if (wasApplied && shiftsList(patch)) return unchanged;
    const next = patched(live, patch);
    if (typeof next === 'string') {
      // A `remove` or a `test` operation fails once the Patch has been applied.
      if (wasApplied) return unchanged;
      throw new ObjectFailure(lifecycle.object, `${next} on ${nameOf(targetOf(patch))}`);
    }
    await this.#deleter.approveUpdate(targetOf(patch), live, next, lifecycle.object);
    const result = await this.#context.patchTo(lifecycle.object, address, live, next).catch((error) => {
      if (hasStatus(error, 404, 409)) throw error;
      const mask = maskerFor(this.#context.services.prepared);
      throw new ObjectFailure(lifecycle.object, mask(withoutPatchedSecrets(messageOf(error), patch)), { cause: error });
    });
    if (shiftsList(patch)) {
      this.#context.record(lifecycle, { fingerprint });
      await this.#context.services.ledgerWriter.flush();
    }
    const wasUnchanged = result.metadata.resourceVersion === live.metadata.resourceVersion;
    return { live: result, address, wasUnchanged, fingerprint };
  }

  /** `manifest` is what the stack writes in the target's place, if anything. */
  async #delete(
    patch: KubeObject,
    manifest: KubeObject | undefined,
    address: Address,
    live: LiveObject,
  ): Promise<void> {
    const context = this.#context;
    const { requests, prepared } = context.services;
    const target = nameOf(targetOf(patch));
    const { uid, resourceVersion, deletionTimestamp } = live.metadata;
    if (!deletionTimestamp) {
      const { decision, objection } = await this.#deleter.check(targetOf(patch), 'patch', live, patch);
      if (decision.verdict === 'keep') return context.report('note', patch, `the Patch leaves ${target}: ${objection}`);
      if (objection) throw new ObjectFailure(patch, `${target}: ${objection}`);
      const body = manifest && requestBodyOf(manifest, address.namespace, prepared.id);
      const own = manifest && (await requests.addressOf(manifest, 'own'));
      if (body && own) await validateSuccessor(requests, { object: manifest }, own, { body, live });
    }
    const lingering = deletionTimestamp
      ? live
      : await requests.send((cluster) => cluster.delete(address, { uid, resourceVersion }), context.about(patch));
    if (lingering) await this.#deleter.awaitGone(patch, address, lingering);
    context.report('note', patch, `a Patch deleted ${target}`);
  }
}

function manifestsByPatch({ revision }: PreparedRun): Map<KubeObject, KubeObject> {
  const declared = declaredIn(revision.entries);
  const patchOf = patchFinder(declared);
  return new Map(declared.flatMap((object) => (patchOf(object) ? [[patchOf(object)!, object] as const] : [])));
}

/** Whether a Patch would add or remove one more list item each time. Such a Patch is applied to an object only once. */
function shiftsList(patch: KubeObject): boolean {
  return operationsOf(patch).some((operation) => {
    const op = textAt(operation, 'op');
    const pointers = op === 'replace' || op === 'test' ? [] : op === 'move' ? ['path', 'from'] : ['path'];
    return pointers.some((field) => LIST_POSITION.test(textAt(operation, field) ?? ''));
  });
}

/**
 * Returns the patched object, or a message if an operation fails. The library's own messages quote the whole object.
 */
function patched(live: LiveObject, patch: KubeObject): JsonObject | string {
  let result: JsonObject = structuredClone(live);
  for (const [index, written] of operationsOf(patch).entries()) {
    const operation = structuredClone(written) as unknown as Operation;
    const apply = (op: Operation): JsonObject => jsonPatch.applyOperation(result, op, true).newDocument;
    try {
      // The API server lets `replace` set a key that a map lacks, and Patches written for it rely on that.
      const parent: unknown = jsonPatch.getValueByPointer(result, operation.path.replace(/\/[^/]*$/, ''));
      result = apply(operation.op === 'replace' && isRecord(parent) ? { ...operation, op: 'add' } : operation);
    } catch {
      return `operation ${index + 1} (${operation.op} ${operation.path}) fails`;
    }
  }
  return result;
}

function withoutPatchedSecrets(message: string, patch: KubeObject): string {
  const values = operationsOf(patch).flatMap((operation) => {
    const value = valueAt(operation, 'value');
    return isRecord(value) ? Object.values(value) : [value];
  });
  return withoutSecrets(message, { ...targetOf(patch), body: { data: Object.fromEntries(values.entries()) } });
}
