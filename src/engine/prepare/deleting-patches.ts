import { DISABLE_RECONCILIATION, isOn } from '../../model/eno/annotations.ts';
import { deletesTarget, isPatch, patchFinder, targetOf } from '../../model/eno/patch.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Desired, Revision } from '../../revision/revision.ts';
import type { State } from '../../revision/state.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
/** Names the run of a Patch that precedes its target's manifest. Such a Patch runs once per revision. */
export function patchRunOf({ number }: Revision): string {
  return `patch-${number}`;
}

/** Returns the existing objects that a revision's Patches are about to delete. */
export function targetsOfDeletingPatches(
  revision: Revision,
  states: readonly State[],
  found: LiveObjects,
): KubeObject[] {
  return revision.entries.flatMap(({ object }, index) => {
    if (!isPatch(object) || !deletesTarget(object) || isOn(object, DISABLE_RECONCILIATION)) return [];
    const target = targetOf(object);
    return found.get(target.key) && states[index]!.runs?.[patchRunOf(revision)] !== 'done' ? target : [];
  });
}

/**
 * Returns a test for manifests that are written only after a Patch has deleted the existing object, whoever owns it.
 */
export function deletedFirstByPatches({ entries }: Desired): (manifest: KubeObject) => boolean {
  const patchOf = patchFinder(entries.map(({ object }) => object).filter(deletesTarget));
  return (manifest) => patchOf(manifest) !== undefined;
}
