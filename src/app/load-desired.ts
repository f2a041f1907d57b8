import { isWritten } from '../deployers/tideway/hook-annotations.ts';
import { needsOfRevision } from '../engine/prepare/run-graph.ts';
import { ciphertextProblems } from '../kube/secrets/sops.ts';
import type { LoadOptions } from '../load/config/load-options.ts';
import { shippedRules } from '../load/config/shipped-rules.ts';
import { loadInput, type Input } from '../load/input.ts';
import { InputError, type Problem } from '../model/problem.ts';
import { entriesOfStack } from '../revision/entries-of-stack.ts';
import type { Entry } from '../revision/entry.ts';
import type { Desired, OrderMode } from '../revision/revision.ts';
import { entryProblems } from '../revision/validate.ts';

/** Reads the user's files. If they have faults, all are reported together, before a cluster is asked anything. */
export async function loadDesired(
  options: Omit<LoadOptions, 'as'>,
  order: OrderMode,
): Promise<{ desired: Desired; input: Input }> {
  // By default a confined source is read offline, and a Composition's needs its remote charts.
  const download = options.confined ? (await import('../load/remote/download.ts')).downloadOrFail : undefined;
  const input = await loadInput({ ...options, as: 'tideway' }, download);
  const desired = { entries: entriesOfStack(input.root, options.follow), rules: input.config.rules, order };
  const problems = [...input.messages.problems, ...entryProblems(desired.entries)];
  if (problems.length > 0) {
    // A target that matches nothing may be in a file that could not be read.
    const stated = needsOfRevision(desired, shippedRules()).problems.filter(({ code }) => code !== 'unmatched-target');
    throw new InputError([...problems, ...stated]);
  }
  return { desired, input };
}

/** Tideway decrypts nothing, so an encrypted manifest must not reach a real cluster. */
export function encryptedEntryProblems(entries: readonly Entry[]): Problem[] {
  return entries.flatMap(({ object, virtual }) => (!virtual && isWritten(object) ? ciphertextProblems(object) : []));
}
