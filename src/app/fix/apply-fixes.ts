import { chmodSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { knownFaultsOf, knownFaultTest } from '../../check/findings/accepted.ts';
import { changesOf, type ObjectChange } from '../../check/fixes/field-changes.ts';
import { isFault } from '../../check/phases/symptoms.ts';
import { isNewFault, type Review, type ReviewedFinding } from '../../check/review.ts';
import { displayPath, whyUnreadable } from '../../load/files/files.ts';
import { InputError } from '../../model/problem.ts';
import type { FixOutcome } from '../../report/findings-fixed.ts';
import { draftOf, type EditedFile } from './draft.ts';

/** An edit can uncover the next fault, and two fixes of one object take a round each. */
const MAX_ROUNDS = 10;

/** Makes each fix whole or not at all, and keeps it only if `check` then finds the fault gone and nothing worse. */
export async function applyFixes(check: () => Promise<Review>, folders: readonly string[]): Promise<FixOutcome> {
  let review = await check();
  const [fixed, undone]: [ReviewedFinding[], ReviewedFinding[]] = [[], []];
  let most = Infinity;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const open = review.findings.filter((one) => !undone.some((other) => isSameFault(one, other)));
    const batch = independentFixes(open).slice(0, most);
    if (batch.length === 0) break;
    const findings = batch.map(({ finding }) => finding);
    const { files, obstacles } = draftOf(
      batch.flatMap(({ changes }) => changes),
      folders,
    );
    let next: Review | undefined;
    if (obstacles.length === 0) {
      replaceFiles(files);
      try {
        next = await check();
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      } finally {
        if (next && !isBetter(next, review, findings)) next = undefined;
        if (!next) replaceFiles(files.map(reversed));
      }
    }
    if (next) {
      review = next;
      fixed.push(...findings);
    } else if (batch.length > 1) most = Math.ceil(batch.length / 2);
    else undone.push(...findings);
  }
  return { review, fixed, undone: undone.filter((one) => review.findings.some((other) => isSameFault(one, other))) };
}

function isSameFault(a: ReviewedFinding, b: ReviewedFinding): boolean {
  return a.input === b.input && a.signatures.some((signature) => b.signatures.includes(signature));
}

/** Returns the fixes that can be written, of which no two touch one manifest. */
function independentFixes(
  findings: readonly ReviewedFinding[],
): { finding: ReviewedFinding; changes: ObjectChange[] }[] {
  const touched = new Set<string>();
  return findings.flatMap((finding) => {
    if (!isNewFault(finding) || !finding.fix || finding.patch?.obstacles.length !== 0) return [];
    const changes = changesOf(finding.fix);
    const places = changes.map(({ object: { origin } }) => `${origin.file}:${origin.line}`);
    if (places.some((place) => touched.has(place))) return [];
    for (const place of places) touched.add(place);
    return { finding, changes };
  });
}

/** A file may be shared with another overlay or be overridden by one, which only a check of the files shows. */
function isBetter(next: Review, former: Review, fixed: readonly ReviewedFinding[]): boolean {
  const faultsIn = ({ findings }: Review): ReviewedFinding[] =>
    findings.filter((finding) => isFault(finding) && finding.change !== 'fixed');
  const wasThere = (fault: ReviewedFinding): boolean =>
    knownFaultTest(knownFaultsOf(faultsIn(former).filter(({ input }) => input === fault.input)))(fault);
  return (
    next.unread.length <= former.unread.length &&
    faultsIn(next).every((fault) => wasThere(fault) && !fixed.some((one) => isSameFault(one, fault)))
  );
}

function reversed({ path, before, after }: EditedFile): EditedFile {
  return { path, before: after, after: before };
}

/** Writes every file in full beside its original before it replaces any, so that a full disk changes nothing. */
function replaceFiles(files: readonly EditedFile[]): void {
  const beside = (path: string): string => `${path}.${process.pid}.tmp`;
  const replaced: EditedFile[] = [];
  let current = '';
  try {
    for (const { path, after } of files) {
      current = path;
      writeFileSync(beside(path), after, { flag: 'wx', mode: 0o600 });
      chmodSync(beside(path), statSync(path).mode);
    }
    for (const file of files) {
      current = file.path;
      renameSync(beside(file.path), file.path);
      replaced.push(file);
    }
  } catch (error) {
    for (const { path } of files) rmSync(beside(path), { force: true });
    for (const { path, before } of replaced) writeFileSync(path, before);
    throw new InputError([{ file: displayPath(current), message: `cannot write it: ${whyUnreadable(error)}` }]);
  }
}
