import { isWritten } from '../../deployers/own/bring-up.ts';
import type { Operation } from '../../deployers/own/hook-marks.ts';
import { throwIfAny } from '../../model/problem.ts';
import { withEnoMarks } from '../eno/declared.ts';
import { isInstantUnder } from '../judge.ts';
import type { Ledger } from '../ledger/read.ts';
import type { Requests } from '../requests.ts';
import type { StackId } from '../site.ts';
import { layOut, needsOf, storageClassesFor } from './lay-out.ts';
import { claimsLeftBehind } from './leftovers.ts';
import { destinationProblems } from './prepare-apply.ts';
import { openingStates, overruledWarnings, type Prepared } from './prepared.ts';
import { rescoper } from './scopes.ts';
import { survey } from './survey.ts';

/** Works out a run from the ledger alone: its teardown, or the rest of what it was last doing. */
export async function prepareStored(
  requests: Requests,
  id: StackId,
  ledger: Ledger,
  operation: Operation,
  skipHooks = false,
): Promise<Prepared> {
  throwIfAny(destinationProblems(requests, [ledger.revision]));
  const stored = ledger.revision;
  const entries = stored.entries.map(await rescoper(requests, stored.entries));
  const revision = await withEnoMarks(requests, { ...stored, entries }, operation === 'delete');
  const classes = operation === 'delete' ? [] : await storageClassesFor(requests, revision);
  const knowledge = needsOf(revision, requests.site.rules, classes);
  const isInstant = isInstantUnder(knowledge);
  const found = await survey(
    requests,
    revision.entries.filter(({ object, virtual }) => !virtual && isWritten(object)).map(({ object }) => object),
    (object) => !isInstant(object),
  );
  const layout = layOut({ id, contents: revision, knowledge, found }, operation, skipHooks);
  const states = openingStates(revision, ledger.states, layout);
  const prepared = { id, operation, ledger, revision, states, found, layout, warnings: overruledWarnings(layout) };
  return { ...prepared, warnings: [...prepared.warnings, ...claimsLeftBehind(prepared)] };
}
