import { claimPrefixesOf, deletesClaims } from '../../kube/stateful-set.ts';
import { fullNameOf, nameOf } from '../../model/object.ts';
import { describeUnlisted } from '../../revision/deletion-messages.ts';
import type { Requests } from '../clients/requests.ts';
import { deletionsOf, type PreparedRun } from './prepared-run.ts';
import { strandedFinalizers } from './stranded-finalizers.ts';

/** Adds warnings about deletions that leave claims behind, strand finalizers, or are refused for now. */
export async function withDeletionWarnings(requests: Requests, prepared: PreparedRun): Promise<PreparedRun> {
  const messages = [
    ...refusedForNow(prepared),
    ...unlistedDependents(prepared),
    ...claimsLeftBehind(prepared),
    ...(await strandedFinalizers(requests, prepared)),
  ];
  return { ...prepared, warnings: [...prepared.warnings, ...messages.map((message) => ({ message }))] };
}

/**
 * These are only warnings, because the run may remove the cause, as when an operator cleans up. It checks again later.
 */
function refusedForNow({ deletions }: PreparedRun): string[] {
  return [...deletions.checked].flatMap(([object, { objection }]) =>
    objection ? `As things stand, ${fullNameOf(object)} will not be deleted: ${objection}` : [],
  );
}

function unlistedDependents({ deletions }: PreparedRun): string[] {
  const unlisted = [...deletions.checked.values()].flatMap(({ objection, cascade }) =>
    objection ? [] : cascade.unlisted,
  );
  return unlisted.length > 0
    ? [`What is deleted may own more than is listed, since ${describeUnlisted(unlisted)}.`]
    : [];
}

/** Kubernetes keeps the claims of a deleted StatefulSet, and the stack does not own them. */
function claimsLeftBehind(prepared: PreparedRun): string[] {
  const deleted = deletionsOf(prepared);
  const namespaces = new Set(deleted.filter(({ type }) => type === 'Namespace').map(({ name }) => name));
  return deleted.flatMap((set) => {
    const body = prepared.found.get(set.key) ?? set.body;
    const names = set.type === 'StatefulSet.apps' ? claimPrefixesOf(body).map((prefix) => `${prefix}*`) : [];
    if (names.length === 0 || deletesClaims(body, 'whenDeleted')) return [];
    const consequence = namespaces.has(set.namespace) ? `, so Namespace ${set.namespace} goes only with --force` : '';
    return `The claims of ${nameOf(set)} (${names.join(', ')}) stay${consequence}.`;
  });
}
