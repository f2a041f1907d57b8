import { isWritten } from '../../deployers/tideway/hook-annotations.ts';
import { needsOfRevision } from '../../engine/prepare/run-graph.ts';
import { ciphertextProblems } from '../../kube/secrets/sops.ts';
import type { LoadOptions } from '../../load/config/load-options.ts';
import { shippedRules } from '../../load/config/shipped-rules.ts';
import { loadInput, type Input } from '../../load/input.ts';
import { InputError, type Problem } from '../../model/problem.ts';
import { releasesOfStack } from '../../revision/chart-releases.ts';
import { entriesOfStack } from '../../revision/entries-of-stack.ts';
import type { Entry } from '../../revision/entry.ts';
import type { Desired } from '../../revision/revision.ts';
import { entryProblems } from '../../revision/validate.ts';
import { asHelmReads, type OrderChoice } from './helm-order.ts';
import { passedOver } from './passed-over.ts';

/** Reads the user's files. If they have faults, all are reported together, before a cluster is asked anything. */
export async function loadDesired(
  options: Omit<LoadOptions, 'as'>,
  order: OrderChoice,
): Promise<{ desired: Desired; input: Input; warnings: string[] }> {
  // By default a confined source is read offline, and a Composition's needs its remote charts.
  const download = options.confined ? (await import('../../load/remote/download.ts')).downloadOrFail : undefined;
  const input = await loadInput({ ...options, as: 'tideway' }, download);
  const declared = entriesOfStack(input.root, options.follow);
  const entries = order === 'helm' ? asHelmReads(declared) : declared;
  const releases = releasesOfStack(input.root);
  const desired = { entries, releases, rules: input.config.rules, order: order === 'helm' ? 'needs' : order };
  const problems = [...input.messages.problems, ...entryProblems(desired.entries)];
  if (problems.length > 0) {
    // A target that matches nothing may be in a file that could not be read.
    const stated = needsOfRevision(desired, shippedRules()).problems.filter(({ code }) => code !== 'unmatched-target');
    const isCured =
      entries.some(({ object }) => object.template) &&
      entryProblems(asHelmReads(entries)).length < entryProblems(entries).length;
    const advice =
      isCured && !options.confined ? [{ message: 'To read the annotations as Helm does, pass --order helm.' }] : [];
    throw new InputError([...problems, ...stated, ...advice]);
  }
  return { desired, input, warnings: passedOver(input.root, entries) };
}

/** Tideway decrypts nothing, so an encrypted manifest must not reach a real cluster. */
export function encryptedEntryProblems(entries: readonly Entry[]): Problem[] {
  return entries.flatMap(({ object, virtual }) => (!virtual && isWritten(object) ? ciphertextProblems(object) : []));
}
