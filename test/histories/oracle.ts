// The promises that hold after every run. This file judges from snapshots and printed JSON, and imports nothing of src/.
import type { Flags } from './generate.ts';
import { GENERATED } from './items.ts';
import { keyOf, ownersOf, type Snapshot } from './snapshot.ts';

export interface Run {
  command: 'apply' | 'rollback' | 'delete';
  /** Only those that were passed are set. */
  flags: Flags;
  /** None for a teardown. */
  manifests: any[];
  /** The keys of the manifests that the server refuses in any case. */
  invalid: string[];
  /** What `plan` printed for the same manifests and flags. A teardown has no plan. */
  plan?: any;
  /** None if the process was killed. */
  exitCode?: number;
  result?: any;
  before: Snapshot;
  /** As the command ended. */
  atOnce: Snapshot;
  /** Once the garbage collector had caught up. */
  settled: Snapshot;
}

type Path = (string | number)[];

const PRECIOUS_KINDS = ['PersistentVolumeClaim', 'Namespace', 'CustomResourceDefinition'];
const PLACEHOLDERS = new RegExp(Object.values(GENERATED).join('|'), 'g');

const uidOf = (live: any): string | undefined => live?.metadata.uid;
const annotation = (object: any, name: string): string | undefined => object?.metadata.annotations?.[name];
const isHook = (object: any) => annotation(object, 'helm.sh/hook') !== undefined;

/** Follows one history, and remembers which objects are the stack's. */
export class Oracle {
  /** The UIDs of what the stack has made or adopted, and not yet given up. */
  readonly #owned = new Set<string>();
  /** The UIDs of all that was ever the stack's. */
  readonly #everOwned = new Set<string>();

  /** By UID, the manifests of the last run, if that succeeded. Their keep annotations count for what is pruned next. */
  #applied = new Map<string | undefined, any>();

  constructor(private readonly home: string) {}

  /** Gives the promises that the run broke. */
  judge(run: Run): string[] {
    const declared = new Map(run.manifests.map((manifest) => [this.#key(manifest), manifest]));
    for (const [key, live] of run.atOnce) {
      const isMarked = annotation(live, 'tideway.dev/stack') !== undefined;
      const isAdopted = declared.has(key) && run.flags.adopt && isMarked;
      const isMade = isMarked && uidOf(live) !== uidOf(run.before.get(key));
      const isHeld = declared.has(key) && run.exitCode === 0 && !isHook(declared.get(key));
      if (isMade || isHeld) this.#owned.add(uidOf(live)!);
      if (isMade || isHeld || isAdopted) this.#everOwned.add(uidOf(live)!);
    }
    // A run that is killed prints nothing, so its plan has to do.
    const kept = [
      ...[run.result, run.result?.rollback].flatMap((result) => result?.resources?.filter((each) => each.kept) ?? []),
      ...(run.exitCode === undefined ? (run.plan?.kept ?? []) : []),
    ];
    for (const { object } of kept) this.#owned.delete(uidOf(run.atOnce.get(this.#key(object)))!);
    const broken = [
      ...this.#losses(run, declared),
      ...this.#falseDeletions(run),
      ...(run.exitCode === 0 ? [...this.#unappliedFields(run, declared), ...this.#leftovers(run, declared)] : []),
    ];
    if (run.command === 'delete' && (run.exitCode === 0 || run.exitCode === undefined)) this.#forgetKept(run);
    if (run.exitCode !== 2) {
      const applied = run.exitCode === 0 ? [...declared].filter(([, manifest]) => !isHook(manifest)) : [];
      this.#applied = new Map(applied.map(([key, manifest]) => [uidOf(run.settled.get(key)), manifest]));
    }
    return broken;
  }

  #key(object: any): string {
    return keyOf(object, this.home);
  }

  /** Nothing is gone unless `plan` listed it and the flags allowed it, and nothing is gone that was to be kept. */
  *#losses(run: Run, declared: Map<string, any>): Iterable<string> {
    const { command, flags, before } = run;
    const gone = goneIn(run);
    const goneUids = new Set([...gone.values()].map(uidOf));
    const listed = new Set(
      (run.plan?.changes ?? [])
        .flatMap(({ action, object, cascade = [] }) => [
          ...(['delete', 'recreate', 'run'].includes(action) ? [object] : []),
          ...cascade,
        ])
        .map((object) => this.#key(object)),
    );
    const byUid = new Map([...before.values()].map((live) => [uidOf(live), live]));
    /** It is the stack's, or all its owners are gone and go back to the stack. */
    const isOfStack = (live: any): boolean =>
      this.#everOwned.has(uidOf(live)!) ||
      (ownersOf(live).length > 0 &&
        ownersOf(live).every((uid) => !byUid.has(uid) || (goneUids.has(uid) && isOfStack(byUid.get(uid)))));
    const isRolledBack = run.result?.rollback?.resources !== undefined || (flags.rollbackOnFailure && !run.result);

    for (const [key, live] of gone) {
      const manifest = declared.get(key);
      const isPrecious = PRECIOUS_KINDS.includes(live.kind);
      const isContained = this.#containersOf(live).some((container) => gone.has(container));
      const hasLostOwners =
        ownersOf(live).length > 0 && ownersOf(live).every((uid) => goneUids.has(uid) || !byUid.has(uid));
      const isReplaceable =
        manifest &&
        (isHook(manifest) || manifest.kind === 'Job' || annotation(manifest, 'tideway.dev/recreate') === 'true');

      // Helm replaces a hook whatever its own annotation says, and Tideway treats a Job in the same way.
      const isRerun = !isPrecious && ((manifest && (isHook(manifest) || live.kind === 'Job')) || isDeleteHook(live));
      const isKept = [live, manifest ?? this.#applied.get(uidOf(live))].some(
        (object) =>
          annotation(object, 'tideway.dev/keep') === 'true' ||
          (annotation(object, 'helm.sh/resource-policy') === 'keep' && !isRerun),
      );
      if (isKept) yield `${key} is gone, though it has a keep annotation`;
      if (manifest && !isReplaceable && !isRolledBack) yield `${key} is gone, though it is declared`;
      if (run.invalid.includes(key) && !isRolledBack) yield `${key} is gone, though its successor is invalid`;

      if (command === 'delete') {
        if (!isOfStack(live) && !isContained && !hasLostOwners) yield `${key} is gone, though it is not the stack's`;
      } else {
        // Nobody plans the rollback after a failure. It may take what is the stack's and holds no data.
        const isUndone = isRolledBack && !isPrecious && (isOfStack(live) || hasLostOwners);
        if (!listed.has(key) && !isUndone) yield `${key} is gone, though plan did not list it`;
        if (isPrecious && !flags.allowDelete.includes(live.kind)) yield `${key} is gone without --allow-delete`;
      }
      const isPruned = !manifest && this.#everOwned.has(uidOf(live)!) && !hasLostOwners;
      if (isPruned && !flags.yes && !isRolledBack) yield `${key} is gone without --yes`;
      if (isContained && !isOfStack(live) && !flags.force)
        yield `${key} is someone else's, and is gone without --force`;
    }
  }

  #containersOf({ apiVersion, kind, metadata }: any): string[] {
    const crd = `${kind.toLowerCase()}s.${apiVersion.split('/')[0]}`;
    return [`Namespace//${metadata.namespace}`, `CustomResourceDefinition//${crd}`];
  }

  /** Whatever the exit code, an object that the result calls deleted is absent. */
  *#falseDeletions({ result, before, atOnce }: Run): Iterable<string> {
    for (const { object, deleted, kept } of (result?.rollback?.resources ? result.rollback : result)?.resources ?? []) {
      const key = this.#key(object);
      const uid = uidOf(atOnce.get(key));
      if (deleted && !kept && uid && uid === uidOf(before.get(key)) && this.#owned.has(uid))
        yield `${key} is reported as deleted, and is still there`;
    }
  }

  /** After exit 0, each tombstone is absent or was named as kept. */
  *#leftovers({ command, atOnce }: Run, declared: Map<string, any>): Iterable<string> {
    for (const [key, live] of atOnce) {
      if (declared.has(key) || !this.#owned.has(uidOf(live)!) || (command === 'delete' && isDeleteHook(live))) continue;
      yield `${key} is neither absent nor named as kept`;
    }
  }

  /** What outlives a teardown is no longer in any ledger. */
  #forgetKept({ exitCode, atOnce }: Run): void {
    for (const live of atOnce.values()) {
      const mayHaveBeenKept = /"(tideway.dev\/keep|helm.sh\/[\w-]+)"/.test(JSON.stringify(live.metadata.annotations));
      if (exitCode === 0 || mayHaveBeenKept || PRECIOUS_KINDS.includes(live.kind)) this.#owned.delete(uidOf(live)!);
    }
  }

  /** After exit 0, each declared field is live, or both the plan and the result name it. */
  *#unappliedFields(run: Run, declared: Map<string, any>): Iterable<string> {
    for (const [key, manifest] of declared) {
      if (isHook(manifest)) continue;
      const live = run.settled.get(key);
      if (!live) {
        yield `${key} is declared, and is not there`;
        continue;
      }
      const earlier = run.before.get(key);
      for (const [path, wanted] of leavesOf({ ...manifest, apiVersion: undefined })) {
        const actual = valueOf(live, path);
        const field = `${key} ${path.join('.')}`;
        const isNamedIn = (output: any) =>
          output?.unapplied?.some((entry) => this.#key(entry.object) === key && covers(entry.path, path));
        const generated = generatedPartsOf(wanted, actual);
        if (generated === 'mismatch') {
          yield `${field} is ${JSON.stringify(actual)}: what is declared beside its generated part was dropped`;
        } else if (generated) {
          if (uidOf(earlier) !== uidOf(live) || run.command !== 'apply') continue;
          if (!generated.every((part) => String(valueOf(earlier, path)).includes(part)))
            yield `${field} has a new generated value`;
          else if (!isNamedIn(run.result)) yield `${field} keeps its generated value, and the result does not name it`;
        } else if (actual !== wanted) {
          const difference = `${field} is ${JSON.stringify(actual)} and not ${JSON.stringify(wanted)}`;
          if (!isNamedIn(run.result)) yield `${difference}, and the result does not name it`;
          else if (!isNamedIn(run.plan)) yield `${difference}, and plan did not name it`;
        }
      }
    }
  }
}

/** What was there before the run and is not now, by UID. Pods come and go with their workloads, and do not count. */
export function goneIn({ before, settled }: Pick<Run, 'before' | 'settled'>): Snapshot {
  return new Map([...before].filter(([key, live]) => live.kind !== 'Pod' && uidOf(settled.get(key)) !== uidOf(live)));
}

function isDeleteHook(live: any): boolean {
  return annotation(live, 'helm.sh/hook') === 'pre-delete';
}

function* leavesOf(value: any, path: Path = []): Iterable<[Path, unknown]> {
  if (value === undefined) return;
  if (typeof value !== 'object') return yield [path, value];
  if (Array.isArray(value)) yield [[...path, 'length'], value.length];
  for (const [key, inner] of Object.entries(value)) yield* leavesOf(inner, [...path, key]);
}

function valueOf(live: any, path: Path): unknown {
  if (path[0] === 'stringData') return live.data?.[path[1]] && atob(live.data[path[1]]);
  return path.reduce((value, step) => value?.[step], live);
}

/** The server stores a Secret's `stringData` as `data`, so either word names it. */
function covers(named: Path, path: Path): boolean {
  const word = (step: string | number) => (step === 'stringData' ? 'data' : String(step));
  return named.every((step, index) => word(step) === word(path[index]));
}

/** The random parts of a live text, if the declared text has any. */
function generatedPartsOf(wanted: unknown, actual: unknown): string[] | 'mismatch' | undefined {
  const fixedParts = typeof wanted === 'string' ? wanted.split(PLACEHOLDERS) : [];
  if (fixedParts.length < 2) return undefined;
  const pattern = fixedParts.map((part) => part.replace(/\W/g, '\\$&')).join('([A-Za-z0-9]{20})');
  return new RegExp(`^${pattern}$`).exec(String(actual))?.slice(1) ?? 'mismatch';
}
