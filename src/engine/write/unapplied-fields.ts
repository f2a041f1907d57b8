import { valuesNotHeld } from '../../kube/declared-values.ts';
import { isWithin } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { distinct } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { UnappliedField } from '../../revision/unapplied-value.ts';
import type { Requests } from '../clients/requests.ts';
import type { ApplyResponse } from './apply-call.ts';
import { comparable, requestBodyOf, type Body } from './request-body.ts';

/** The stack's own label and annotation are left out of the comparison, so any stack will do. */
const ANY_STACK = { namespace: '', name: '' };

/** Reports the whole of an object that the run does not write as unapplied, unless it already is as declared. */
export async function unappliedWhenSkipped(
  requests: Requests,
  object: KubeObject,
  seen: LiveObject | undefined,
): Promise<UnappliedField[] | undefined> {
  const declared = comparable(requestBodyOf(object, object.namespace, ANY_STACK));
  const live = seen && (await requests.whole(object, seen));
  return valuesNotHeld({ ...declared, apiVersion: undefined }, live).length > 0
    ? [{ path: [], reason: 'not-updated' }]
    : undefined;
}

/** Returns the values of `manifest` that the server does not hold after an apply. `body` is what was actually sent. */
export function unappliedFields(manifest: Body, body: Body, { live, ceded }: ApplyResponse): UnappliedField[] {
  const ignored = body === manifest ? [] : valuesNotHeld(manifest, body);
  const known = [...ceded, ...ignored.map((path): UnappliedField => ({ path, reason: 'ignored' }))];
  const fields = valuesNotHeld(manifest, live).map(
    (path): UnappliedField => known.find((field) => isWithin(path, field.path)) ?? { path, reason: 'mutated' },
  );
  return distinct(fields);
}
