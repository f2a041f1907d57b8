import { valuesNotHeld } from '../../kube/declared-values.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import type { UnappliedField } from '../../revision/unapplied-value.ts';
import { comparable } from '../preview/comparable.ts';
import type { Requests } from '../requests.ts';
import { bodyOf } from './body.ts';

/** The stack's own label and annotation are left out of the comparison, so any stack will do. */
const NOBODY = { id: { namespace: '', name: '' }, label: '' };

/** What to report of an object that a run does not write: the whole of it, unless it is as declared anyway. */
export async function leftUnwritten(
  requests: Requests,
  object: KubeObject,
  seen: LiveObject | undefined,
): Promise<UnappliedField[] | undefined> {
  const declared = comparable(bodyOf(object, object.namespace, NOBODY));
  const live = seen && (await requests.whole(object, seen));
  return valuesNotHeld({ ...declared, apiVersion: undefined }, live).length > 0
    ? [{ path: [], reason: 'not-updated' }]
    : undefined;
}
