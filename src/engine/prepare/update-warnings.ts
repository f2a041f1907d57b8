import { updateFindings } from '../../check/check.ts';
import { isFault } from '../../check/phases/symptoms.ts';
import type { Code } from '../../model/finding-codes.ts';
import type { KubeObject } from '../../model/object.ts';
import { DEFAULT_SETTINGS } from '../../model/settings.ts';
import type { StackId } from '../../model/stack.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import type { Entry } from '../../revision/entry.ts';
import type { RevisionContents } from '../../revision/next-revision.ts';
import { treeOf, type Desired } from '../../revision/revision.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
import type { Warning } from './prepared-run.ts';

/** The dry run has the API server judge these, and what a prune takes away is looked for on the cluster. */
const JUDGED_ON_CLUSTER: readonly Code[] = ['immutable-field', 'stored-version-removed', 'pruned-while-needed'];

/** Returns the stored manifests that are known to have been written, by key. */
export function formerManifestsOf({ entries, states }: RevisionContents): Map<string, KubeObject> {
  const written = entries.filter((_, index) => states[index]!.reconciled && !states[index]!.deleted);
  return new Map(written.map(({ object }) => [object.key, object]));
}

/**
 * Checks the update from the stored revision as `check --against` would, and returns what Tideway's order does not
 * avoid. It only warns, since the cluster may have been repaired by hand.
 */
export function updateWarnings(
  id: StackId,
  [former, desired]: readonly [RevisionContents, Desired],
  shipped: readonly Rule[],
  found: LiveObjects,
): Warning[] {
  const isThere = ({ object, tombstone, virtual }: Entry): boolean =>
    !tombstone && (virtual === true || !found.has(object.key) || found.get(object.key) !== undefined);
  // If a stored manifest was never written, it is not known what the cluster has, so no change is assumed.
  const written = formerManifestsOf(former);
  const wanted = new Map(desired.entries.map(({ object }) => [object.key, object]));
  const entries = former.entries.map((entry) =>
    written.has(entry.object.key) ? entry : { ...entry, object: wanted.get(entry.object.key) ?? entry.object },
  );
  const findings = updateFindings(
    treeOf(id, desired.entries, () => true),
    {
      before: treeOf(id, entries, isThere),
      rules: [...shipped, ...desired.rules],
      settings: DEFAULT_SETTINGS,
      order: desired.order,
    },
  );
  return findings
    .filter((finding) => isFault(finding) && !JUDGED_ON_CLUSTER.includes(finding.code))
    .map(({ message, chain, isLoop }) => ({
      message: `Compared with the stored revision, this ${message}.`,
      chain,
      isLoop,
    }));
}
