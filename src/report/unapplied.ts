import { fieldName } from '../kube/field-path.ts';
import { groupBy } from '../model/collections.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { listed } from '../model/phrases.ts';
import type { UnappliedReason, UnappliedValue } from '../revision/unapplied-value.ts';
import { plain, type Colours } from './text-format.ts';

const MOST_FIELDS_NAMED = 5;
const MOST_LINES = 20;

const WHY: Readonly<Record<UnappliedReason, string>> = {
  generated: 'the chart generates it, so the live value stays',
  autoscaled: 'an autoscaler sets it',
  injected: 'a controller injects it',
  aggregated: 'Kubernetes aggregates it',
  ignored: 'its Application or Kustomization says to ignore it',
  'not-updated': 'it is not written',
  unread: 'its source was not read',
  mutated: 'the server or a webhook changes it',
};

/** Names the fields and never their values, which may be secret. */
export function unappliedLines(values: readonly UnappliedValue[], colours: Colours): string[] {
  const groups = [...groupBy(values, ({ object, reason }) => `${object.key}|${reason}`).values()];
  const lines = groups.slice(0, MOST_LINES).map((group) => {
    const { object, reason } = group[0]!;
    const fields = group.map(({ path }) => fieldName(path)).filter(Boolean);
    const rest = fields.length - MOST_FIELDS_NAMED;
    const named = listed(rest > 1 ? [...fields.slice(0, MOST_FIELDS_NAMED), `${rest} more`] : fields);
    return plain(`  ${fullNameOf(object)}${named && `, ${named}`}: ${WHY[reason]}`);
  });
  const more = groups.length > MOST_LINES ? [`  and ${groups.length - MOST_LINES} more; --format json lists all`] : [];
  return lines.length > 0 ? [colours.yellow('Not as declared:'), ...lines, ...more] : [];
}

export function unappliedJson(values: readonly UnappliedValue[]): unknown[] {
  return values.map(({ object, path, reason }) => ({
    object: identityOf(object),
    path,
    field: fieldName(path),
    reason,
  }));
}
