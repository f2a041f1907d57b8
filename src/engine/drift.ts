import { ignoredBy, withIgnored } from '../deployers/argocd/ignore-differences.ts';
import { isPreexisting, type ObjectLifecycle } from '../graph/lifecycle.ts';
import { valuesNotHeld } from '../kube/declared-values.ts';
import { fieldName, isWithin } from '../kube/field-path.ts';
import { ownersAt, PATCH_MANAGER, type ValueOwners } from '../kube/managed-fields.ts';
import { OVERRIDES } from '../model/eno/annotations.ts';
import { isPatch } from '../model/eno/patch.ts';
import { valueAt, type Path } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { declaredIn, ownerOf } from '../revision/entry.ts';
import { STACK_ANNOTATION } from '../revision/ownership.ts';
import { runOf } from '../revision/task-runs.ts';
import { decideWrite, type WriteCandidate } from '../revision/write-decision.ts';
import { fallbackOn, type Requests } from './clients/requests.ts';
import { withOverrides } from './prepare/eno-overrides.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import { autoscaledAmong, cededFieldsOf } from './write/field-conflicts.ts';
import { comparable, requestBodyOf } from './write/request-body.ts';

/** Finds the declared fields that live objects no longer hold, and that an apply would put back. */
export class DriftFinder {
  readonly #prepared: PreparedRun;
  readonly #isAutoscaled: (object: KubeObject) => boolean;

  constructor(prepared: PreparedRun) {
    this.#prepared = prepared;
    this.#isAutoscaled = autoscaledAmong(declaredIn(prepared.revision.entries));
  }

  /** A run may know an object by its metadata alone. This reads the rest of those that may have drifted. */
  async readChangedObjects(requests: Requests): Promise<void> {
    const { found, layout, revision } = this.#prepared;
    const reads = revision.entries.map(async ({ object }, place) => {
      const [lifecycle] = layout.plan.lifecyclesOf(object);
      const seen = found.get(object.key);
      if (!lifecycle || !seen || !(OVERRIDES in object.annotations || this.#changed(lifecycle, place))) return;
      await requests.whole(object, seen).then(
        (live) => found.record(object, live),
        (error) => found.forget(fallbackOn([403], object)(error)),
      );
    });
    await Promise.all(reads);
  }

  /** Names fields and never their values, which may be secret. A missing object lacks each of its top-level fields. */
  fieldsOf(lifecycle: ObjectLifecycle, place: number, isMissing: boolean): string[] {
    const { id, revision } = this.#prepared;
    const candidate = this.#changed(lifecycle, place);
    if (!candidate) return [];
    const { declared, entry, state, live } = candidate;
    const { apiVersion: _version, kind: _kind, ...body } = comparable(requestBodyOf(declared, '', id));
    if (!live) return isMissing ? Object.keys(body) : [];
    const ignored = ignoredBy(ownerOf(entry, revision.entries)?.object, declared);
    const wanted = withIgnored(body, live, ignored);
    const ownersOf = (path: Path): ValueOwners => ownersAt(live.metadata, wanted, path);
    const isOverwritten = (path: Path): boolean => {
      const { isOurs, others } = ownersOf(path);
      return !isOurs && others.length > 0;
    };
    const ceded = cededFieldsOf(declared, wanted, (path) => ownersOf(path).others, this.#isAutoscaled(declared));
    const generated = (state.generated ?? []).map((path) => (path[0] === 'stringData' ? path.with(0, 'data') : path));
    const excused = [...ceded, ...generated.filter((path) => valueAt(live, ...path) !== undefined)];
    const isExcused = (path: Path): boolean =>
      excused.some((prefix) => isWithin(path, prefix)) ||
      ownersOf(path).others.some(({ manager }) => manager === PATCH_MANAGER) ||
      // The last write did not leave the declared value either, and nobody has written the field since.
      (!!state.unapplied?.some((field) => isWithin(path, field.path)) && !isOverwritten(path));
    const paths = valuesNotHeld(wanted, live, [], isOverwritten).filter((path) => !isExcused(path));
    return [...(isMissing ? [['metadata', 'annotations', STACK_ANNOTATION]] : []), ...paths].map(fieldName);
  }

  /** Returns the object if an apply would write it. Hooks and Patches are steps of a run, so they cannot drift. */
  #changed(lifecycle: ObjectLifecycle, place: number): WriteCandidate | undefined {
    const { id, revision, ledger, found } = this.#prepared;
    const [entry, state] = [revision.entries[place]!, ledger!.states[place]!];
    const { object } = lifecycle;
    if (isPreexisting(lifecycle) || lifecycle.hook || entry.virtual || isPatch(object)) return undefined;
    const live = found.get(object.key);
    const declared = withOverrides(object, live, revision.composition);
    const run = runOf(lifecycle, revision, place);
    const candidate = { id, revision, entry, lifecycle, declared, state, run, live };
    return ['apply', 'overwrite', 'await-deletion'].includes(decideWrite(candidate)) ? candidate : undefined;
  }
}
