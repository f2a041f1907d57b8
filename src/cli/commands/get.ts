import { objectsDeclaredIn, releaseIn, storedRevision } from '../../app/get.ts';
import { counted } from '../../model/phrases.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import { RevisionMasker } from '../../report/masked-revision.ts';
import { quotedLines } from '../../report/text-format.ts';
import type { Revision } from '../../revision/revision.ts';
import type { StackFlags } from '../options/flags.ts';
import { printJson, printManifests, printResult, printWarning } from '../terminal/output.ts';
import { onStack } from '../terminal/run-operation.ts';

interface Flags extends StackFlags {
  readonly revision?: number;
  readonly release?: string;
  readonly showSecrets?: boolean;
}

interface Subject {
  readonly id: StackId;
  readonly revision: Revision;
  readonly masker: RevisionMasker | undefined;
}

const PRINTERS = { values: printValues, manifest: printManifest, notes: printNotes };

export function run(part: keyof typeof PRINTERS, name: string, flags: Flags): Promise<number> {
  return onStack(name, flags, async (clients, id) => {
    const revision = await storedRevision(clients, id, flags.revision);
    PRINTERS[part]({ id, revision, masker: flags.showSecrets ? undefined : new RevisionMasker(id, revision) }, flags);
    return 0;
  });
}

function printValues({ id, revision, masker }: Subject, flags: Flags): void {
  const { name, values } = releaseIn(id, revision, flags.release);
  if (!values) throw new InputError(`Revision ${revision.number} of ${id.name} has no recorded values for ${name}.`);
  const { shown, masked } = masker?.values(values) ?? { shown: values.tree, masked: 0 };
  if (masked > 0)
    printWarning(`${counted(masked, 'value is', 'values are')} masked. To save them, add --show-secrets.`);
  if (flags.format === 'json') printJson(shown);
  else printManifests([shown]);
}

function printManifest({ id, revision, masker }: Subject, flags: Flags): void {
  const release = flags.release === undefined ? undefined : releaseIn(id, revision, flags.release);
  const items = objectsDeclaredIn(revision, release).map((object) => masker?.manifest(object) ?? object.body);
  if (flags.format === 'json') printJson({ apiVersion: 'v1', kind: 'List', items });
  else printManifests(items);
}

function printNotes({ id, revision, masker }: Subject, flags: Flags): void {
  const stored = releaseIn(id, revision, flags.release).notes ?? '';
  const notes = masker?.notes(stored) ?? stored;
  printResult(flags, { ...id, revision: revision.number, notes }, () => (notes ? quotedLines(notes, '') : []));
}
