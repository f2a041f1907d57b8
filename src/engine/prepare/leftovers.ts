import { listAt, textAt } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { deletionsOf, type Prepared, type Warning } from './prepared.ts';

/** Kubernetes leaves the claims of a StatefulSet that goes, and they are not the stack's to delete. */
export function claimsLeftBehind(prepared: Prepared): Warning[] {
  const doomed = deletionsOf(prepared);
  const namespaces = new Set(doomed.filter(({ type }) => type === 'Namespace').map(({ name }) => name));
  return doomed.filter(leavesClaims).map((set) => {
    const names = listAt(set.body, 'spec', 'volumeClaimTemplates').map(
      (template) => `${textAt(template, 'metadata', 'name')}-${set.name}-*`,
    );
    const consequence = namespaces.has(set.namespace) ? `, so Namespace ${set.namespace} goes only with --force` : '';
    return { message: `The claims of ${nameOf(set)} (${names.join(', ')}) stay${consequence}.` };
  });
}

function leavesClaims({ type, body }: KubeObject): boolean {
  if (type !== 'StatefulSet.apps' || listAt(body, 'spec', 'volumeClaimTemplates').length === 0) return false;
  return textAt(body, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') !== 'Delete';
}
