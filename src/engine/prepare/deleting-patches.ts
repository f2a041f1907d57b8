import { DISABLE_RECONCILIATION, isOn } from '../../model/eno/annotations.ts';
import { deletesTarget, isPatch, patchFinder, targetOf } from '../../model/eno/patch.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Desired, Revision } from '../../revision/revision.ts';
import type { State } from '../../revision/state.ts';
import type { Survey } from '../clients/live-objects.ts';
/** Names the run of a Patch that prepares the way for a manifest. It runs once in each revision. */
export function patchRunOf({ number }: Revision): string {
  return `patch-${number}`;
}

/** The objects that are there, and that a revision's Patches are about to delete. */
export function targetsOfDeletingPatches(revision: Revision, states: readonly State[], found: Survey): KubeObject[] {
  return revision.entries.flatMap(({ object }, index) => {
    if (!isPatch(object) || !deletesTarget(object) || isOn(object, DISABLE_RECONCILIATION)) return [];
    const target = targetOf(object);
    return found.get(target.key) && states[index]!.runs?.[patchRunOf(revision)] !== 'done' ? target : [];
  });
}

/** Tells the manifests that are written only after a Patch has deleted what is there, whoever made that. */
export function doomedByPatches({ entries }: Desired): (manifest: KubeObject) => boolean {
  const patchOf = patchFinder(entries.map(({ object }) => object).filter(deletesTarget));
  return (manifest) => patchOf(manifest) !== undefined;
}
