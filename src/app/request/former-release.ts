// Where a release stands before a run: in the ledger, under Helm, or nowhere.
import { isTemplated } from '../../deployers/helm/annotations.ts';
import type { HelmRelease } from '../../engine/adopt/helm-release.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import { keyOf, type KubeObject } from '../../model/object.ts';
import { isUnrendered, type Entry } from '../../revision/entry.ts';
import type { ReleaseRecord } from '../../revision/release-record.ts';
import { areSameObjects, membersByOwner } from '../../revision/releases.ts';
import type { Desired } from '../../revision/revision.ts';
import { helmObjectsOf } from './predecessor.ts';
import type { ReleaseStep } from './release-renderer.ts';

export const INSTALL: ReleaseStep = { revision: 1, operation: 'install' };

export interface FormerRelease {
  readonly objects: readonly KubeObject[];
  /** The step that it is at. If it renders the same as that, it has no next one. */
  readonly present?: ReleaseStep;
  readonly next: ReleaseStep;
  readonly isUnderHelm?: boolean;
}

export interface RecordedRelease extends FormerRelease {
  readonly owner: KubeObject;
  readonly record?: ReleaseRecord;
  readonly releases: Desired['releases'];
}

/** A HelmRelease that names no namespace has one in its key only if its CRD is in the input. This key always has. */
export function releaseKeyOf(owner: KubeObject): string {
  return keyOf({ ...owner, namespace: owner.home });
}

export function stepAfter({ revision }: Pick<ReleaseStep, 'revision'>): ReleaseStep {
  return { revision: revision + 1, operation: 'upgrade' };
}

/** Whether a release that renders to these objects is as it was. Helm's record lacks crds/, and its hooks have run. */
export function isUnchanged({ objects, isUnderHelm }: FormerRelease, rendered: readonly KubeObject[]): boolean {
  if (!isUnderHelm) return areSameObjects(objects, rendered);
  return areSameObjects(objects.filter(isTemplated), rendered.filter(isTemplated));
}

export function formerUnderHelm(release: HelmRelease): FormerRelease {
  const { wasDeployed, current, records } = release;
  const objects = helmObjectsOf(release);
  if (!wasDeployed) return { objects, next: INSTALL };
  const last = records.at(-1)!;
  const present = last === current ? ({ revision: current.version, operation: 'adopt' } as const) : undefined;
  return { objects, present, next: stepAfter({ revision: last.version }), isUnderHelm: true };
}

/** The child stacks of a ledger, by `releaseKeyOf`. */
export function recordedReleases(ledger: Ledger | undefined): Map<string, RecordedRelease> {
  if (!ledger || ledger.head.deleting) return new Map();
  const { entries, releases, number, operation } = ledger.revision;
  const members = membersByOwner(entries);
  const holders = new Set(entries.map(({ parent }) => parent));
  const recorded = entries.flatMap((entry, index): [string, RecordedRelease][] => {
    const { object: owner, release: record, opens, tombstone, existed } = entry;
    const state = ledger.states[index]!;
    if (!(opens || holders.has(index)) || (tombstone && state.ready)) return [];
    // Before releases had revisions of their own, they had the stack's.
    const step = record ?? (existed ? { revision: number, operation } : INSTALL);
    const isInstalled = existed || state.ready !== undefined || step.operation !== 'install';
    const isPending = isUnrendered(entry);
    const release = {
      owner,
      record,
      releases: releases?.filter((each) => each.owner === owner.key),
      objects: (members.get(owner.key) ?? []).map((member) => asRendered(entries[member]!)),
      present: opens && !tombstone && !isPending ? { revision: step.revision, operation: step.operation } : undefined,
      next: isPending
        ? { revision: step.revision, operation: step.operation }
        : isInstalled
          ? stepAfter(step)
          : INSTALL,
    };
    return [[releaseKeyOf(owner), release]];
  });
  return new Map(recorded);
}

/** The ledger does not store an object's template, of which only the folder matters. */
function asRendered({ object, ensured }: Entry): KubeObject {
  return { ...object, template: ensured ? 'crds/' : 'templates/' };
}
