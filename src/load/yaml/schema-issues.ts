import type * as v from 'valibot';
import { fieldName } from '../../kube/field-path.ts';
import type { Path } from '../../model/json.ts';

export function pathOfIssue({ path }: v.BaseIssue<unknown>): Path {
  return (path ?? []).map(({ key }) => key as string | number);
}

/** Words what a schema found wrong with a file, as `a.b is missing` or `a.b: expected a list`. */
export function describeIssue(issue: v.BaseIssue<unknown>): string {
  const field = fieldName(pathOfIssue(issue)) || 'the file';
  return issue.input === undefined ? `${field} is missing` : `${field}: ${issue.message}`;
}
