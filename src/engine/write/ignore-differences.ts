import { ignoredBy, withIgnored } from '../../deployers/argocd/ignore-differences.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { recordAt, textAt } from '../../model/json.ts';
import type { Entry } from '../../revision/entry.ts';
import { STACK_ANNOTATION, STACK_LABEL } from '../../revision/ownership.ts';
import type { Requests } from '../clients/requests.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import type { Body } from './request-body.ts';

/** Returns the body with the live values in the fields that the Application's `ignoreDifferences` names. */
export async function withIgnoredDifferences(
  requests: Requests,
  { revision }: PreparedRun,
  { object, parent }: Entry,
  body: Body,
  seen: LiveObject | undefined,
): Promise<Body> {
  const rules = seen && parent !== undefined ? ignoredBy(revision.entries[parent]!.object, object) : [];
  // The earlier read may be stale, or have only the metadata.
  const live = rules.length > 0 && (await requests.get(object));
  if (!live) return body;
  const result = withIgnored(body, live, rules);
  const keepingOwn = (field: string, key: string): Body['metadata'] => ({
    [field]: { ...recordAt(result, 'metadata', field), [key]: textAt(body.metadata, field, key) },
  });
  const metadata = {
    ...body.metadata,
    ...keepingOwn('labels', STACK_LABEL),
    ...keepingOwn('annotations', STACK_ANNOTATION),
  };
  return { ...result, metadata };
}
