import { listAt, recordAt, textAt, textsAt, valueAt, type Json } from '../model/json.ts';
import type { StringMap } from '../model/object.ts';

export function hasLabels(labels: StringMap, wanted: Readonly<Record<string, Json | undefined>>): boolean {
  for (const key in wanted) if (labels[key] !== wanted[key]) return false;
  return true;
}

/** A Kubernetes label selector. An absent or empty one matches everything. */
export function matchesLabelSelector(selector: Json | undefined, labels: StringMap): boolean {
  return (
    hasLabels(labels, recordAt(selector, 'matchLabels')) &&
    listAt(selector, 'matchExpressions').every((expression) => {
      const value = textAt(labels, textAt(expression, 'key') ?? '');
      const isListed = value !== undefined && textsAt(expression, 'values').includes(value);
      const exists = value !== undefined;
      const byOperator = { In: isListed, NotIn: !isListed, Exists: exists, DoesNotExist: !exists };
      return valueAt(byOperator, textAt(expression, 'operator') ?? '') === true;
    })
  );
}

/** `a=1,b=2` */
export function selectorText(labels: StringMap): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join();
}
