import jsonPatch, { type Operation } from 'fast-json-patch';
import { hasStatus, type Address } from '../../cluster/port.ts';
import { readinessGroupOf } from '../../deployers/eno.ts';
import { KEEP } from '../../deployers/own/keep-marks.ts';
import type { Life } from '../../deployers/plan/life.ts';
import { DISABLE_RECONCILIATION, DISABLE_UPDATES, isOn } from '../../model/eno/annotations.ts';
import { deletesTarget, isPatch, operationsOf, patchFinder, targetOf } from '../../model/eno/patch.ts';
import { isRecord, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import type { LiveObject } from '../../model/live-object.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import type { Remover } from '../act/remover.ts';
import type { Scene } from '../act/scene.ts';
import type { Written } from '../act/writer.ts';
import { Failure } from '../events.ts';
import { digestOf } from '../marks.ts';
import type { Prepared } from '../prepare/prepared.ts';
import { bodyDigestOf, type Desired } from '../revision.ts';
import { withoutSecrets } from '../masker.ts';
import { declaredOf } from './declared.ts';
import { rewrite } from './merge-patch.ts';
import { fingerprintAs } from './replace.ts';

const LIST_POSITION = /\/(\d+|-)$/;

/** Carries out Patches. Their targets get no mark, and are never the stack's to prune or take down. */
export class Patcher {
  readonly #scene: Scene;
  readonly #remover: Remover;
  /** For a Patch whose target the stack declares too: that manifest. */
  readonly #manifests: ReadonlyMap<KubeObject, KubeObject>;
  readonly #patched: ReadonlySet<KubeObject>;

  constructor(scene: Scene, remover: Remover) {
    this.#scene = scene;
    this.#remover = remover;
    this.#manifests = manifestsByPatch(scene.tools.prepared);
    this.#patched = new Set(this.#manifests.values());
  }

  isPatched(manifest: KubeObject): boolean {
    return this.#patched.has(manifest);
  }

  /** `patch` is the life's object after its overrides. It fails with a conflict if `live` is out of date. */
  async carryOut(life: Life, patch: KubeObject, address?: Address, live?: LiveObject): Promise<Written | undefined> {
    const scene = this.#scene;
    const { prepared, recorder } = scene.tools;
    const manifest = this.#manifests.get(life.object);
    const isFollowed = manifest && (deletesTarget(patch) || readinessGroupOf(patch) < readinessGroupOf(manifest));
    const isSpent = isFollowed && scene.stateOf(life).runs?.[runOf(prepared)] === 'done';
    let written: Written | undefined;
    if (live && address && !isSpent) {
      if (deletesTarget(patch)) await this.#delete(life.object, address, live);
      else if (!isOn(patch, DISABLE_UPDATES)) written = await this.#edit(life, patch, address, live);
    }
    if (isFollowed) {
      // A Job that a Patch deletes is meant to run again.
      if (!isSpent && deletesTarget(patch)) scene.record({ object: manifest }, { runs: undefined });
      // On record before the manifest is written, or a resumed run would undo it again.
      scene.record(life, { runs: { [runOf(prepared)]: 'done' } });
      if (!isSpent) await recorder.flush();
    } else if (manifest && written && !written.wasUnchanged) {
      // What the stack's own Patch changed is not drift.
      const declared = declaredOf(manifest, written.live, prepared.revision.composition);
      scene.record({ object: manifest }, { fingerprint: fingerprintAs(declared, written.live) });
    }
    return written;
  }

  async #edit(life: Life, patch: KubeObject, address: Address, live: LiveObject): Promise<Written> {
    const fingerprint = digestOf(`${bodyDigestOf(patch)}|${live.metadata.uid}`).slice(0, 16);
    const wasApplied = this.#scene.stateOf(life).fingerprint === fingerprint;
    const unchanged = { live, address, wasUnchanged: true, fingerprint };
    if (wasApplied && shiftsList(patch)) return unchanged;
    const next = patched(live, patch);
    if (typeof next === 'string') {
      // A `remove` or a `test` that has done its work fails from then on.
      if (wasApplied) return unchanged;
      throw new Failure(life.object, `${next} on ${nameOf(targetOf(patch))}`);
    }
    const result = await rewrite(this.#scene, life.object, address, live, next).catch((error) => {
      if (hasStatus(error, 404, 409)) throw error;
      throw new Failure(life.object, withoutPatchedSecrets(messageOf(error), patch), { cause: error });
    });
    if (shiftsList(patch)) {
      this.#scene.record(life, { fingerprint });
      await this.#scene.tools.recorder.flush();
    }
    const wasUnchanged = result.metadata.resourceVersion === live.metadata.resourceVersion;
    return { live: result, address, wasUnchanged, fingerprint };
  }

  async #delete(patch: KubeObject, address: Address, live: LiveObject): Promise<void> {
    const scene = this.#scene;
    const target = nameOf(targetOf(patch));
    if (isKept(live)) return scene.report('note', patch, `${target} is marked ${KEEP}, so the Patch leaves it`);
    const { uid, deletionTimestamp } = live.metadata;
    const lingering = deletionTimestamp
      ? live
      : await scene.tools.requests.send(({ cluster }) => cluster.delete(address, { uid }), scene.about(patch));
    if (lingering) await this.#remover.awaitGone(patch, address, lingering);
    scene.report('note', patch, `a Patch deleted ${target}`);
  }
}

/** The objects that a run's Patches are about to delete. */
export function deletedByPatches(prepared: Prepared): KubeObject[] {
  const { revision, states, found, operation } = prepared;
  if (operation === 'delete') return [];
  return revision.entries.flatMap(({ object }, index) => {
    if (!isPatch(object) || !deletesTarget(object) || isOn(object, DISABLE_RECONCILIATION)) return [];
    const target = targetOf(object);
    const live = found.get(target.key);
    return live && !isKept(live) && states[index]!.runs?.[runOf(prepared)] !== 'done' ? target : [];
  });
}

/** Tells the manifests that are written only after a Patch has deleted what is there, whoever made that. */
export function doomedByPatches({ entries }: Desired): (manifest: KubeObject) => boolean {
  const patchOf = patchFinder(entries.map(({ object }) => object).filter(deletesTarget));
  return (manifest) => patchOf(manifest) !== undefined;
}

function manifestsByPatch({ revision }: Prepared): Map<KubeObject, KubeObject> {
  const declared = revision.entries.filter(({ tombstone }) => !tombstone).map(({ object }) => object);
  const patchOf = patchFinder(declared);
  return new Map(declared.flatMap((object) => (patchOf(object) ? [[patchOf(object)!, object] as const] : [])));
}

/** A Patch that prepares the way for a manifest runs once in each revision. */
function runOf({ revision }: Prepared): string {
  return `patch-${revision.number}`;
}

function isKept({ metadata }: LiveObject): boolean {
  return metadata.annotations?.[KEEP] === 'true';
}

/** Such a Patch would add or remove one more item each time, so it is applied to an object only once. */
function shiftsList(patch: KubeObject): boolean {
  return operationsOf(patch).some((operation) => {
    const op = textAt(operation, 'op');
    const pointers = op === 'replace' || op === 'test' ? [] : op === 'move' ? ['path', 'from'] : ['path'];
    return pointers.some((field) => LIST_POSITION.test(textAt(operation, field) ?? ''));
  });
}

/** The result, or why there is none. The library's own messages quote the whole object. */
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
