import type { Operation } from '../../deployers/contract/deployer.ts';
import { DATA_KINDS } from '../../deployers/tideway/annotations.ts';
import type { KubeObject } from '../../model/object.ts';
import { throwIfAny } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import type { Requests } from '../clients/requests.ts';
import { scopeResolver } from '../clients/resolve-scopes.ts';
import type { Ledger } from '../ledger/read-ledger.ts';
import { withDeletionWarnings } from './deletion-warnings.ts';
import { withEnoAnnotations } from './eno-overrides.ts';
import { planDeletions } from './planned-deletions.ts';
import { destinationProblems } from './prepare-apply.ts';
import { initialStates, overruledWarnings, type PreparedRun } from './prepared-run.ts';
import { buildRunGraph, needsOfRevision, readObjectsOf, storageClassesFor } from './run-graph.ts';

interface StoredOptions {
  readonly skipHooks?: boolean;
  readonly force?: boolean;
  /** The run will not be carried out, so only the objects that the last run kept are checked for deletion. */
  readonly isForStatus?: boolean;
}

/** Prepares a run from the ledger alone: a teardown, or the remainder of the last operation. */
export async function prepareStored(
  requests: Requests,
  id: StackId,
  ledger: Ledger,
  operation: Operation,
  { skipHooks, force, isForStatus }: StoredOptions = {},
): Promise<PreparedRun> {
  throwIfAny(destinationProblems(requests, [ledger.revision]));
  const stored = ledger.revision;
  const entries = stored.entries.map(await scopeResolver(requests, stored.entries));
  const revision = await withEnoAnnotations(requests, { ...stored, entries }, operation === 'delete');
  const classes = operation === 'delete' ? [] : await storageClassesFor(requests, revision);
  const knowledge = needsOfRevision(revision, requests.clients.rules, classes);
  const found = await readObjectsOf(requests, revision, knowledge);
  const graphInput = { id, contents: revision, knowledge, found };
  const permissions = { force, ...(isForStatus && { allowDelete: DATA_KINDS }) };
  const isWorthChecking = (index: number): boolean => !isForStatus || ledger.states[index]!.kept !== undefined;
  const deletions = await planDeletions(requests, {
    ...graphInput,
    operation,
    states: ledger.states,
    permissions,
    isWorthChecking,
  });
  const idle = new Set(revision.entries.filter((_, index) => ledger.states[index]!.idle).map(({ object }) => object));
  // The remainder of a run leaves out the hooks that the run left out.
  const skipsHook = (hook: KubeObject): boolean => (operation === 'delete' ? !!skipHooks : idle.has(hook));
  const layout = buildRunGraph({ ...graphInput, skipsHook, keptByCheck: deletions.keptByCheck }, operation);
  const states = initialStates(revision, ledger.states, layout);
  const warnings = overruledWarnings(layout);
  const prepared = { id, operation, ledger, revision, states, found, layout, deletions, warnings };
  return isForStatus ? prepared : withDeletionWarnings(requests, prepared);
}
