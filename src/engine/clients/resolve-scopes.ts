import { isCustom } from '../../kube/group-kind.ts';
import { place, scopesOf } from '../../kube/placement.ts';
import { groupBy } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import { typeOf, type KubeObject } from '../../model/object.ts';
import type { Entry } from '../../revision/entry.ts';
import { fallbackOn, type Requests } from './requests.ts';

/**
 * Returns a function that corrects an entry's key once the scope of its custom kind is known. An object must have the
 * same key in every revision, or it would be pruned as its own predecessor.
 */
export async function scopeResolver(requests: Requests, entries: readonly Entry[]): Promise<(entry: Entry) => Entry> {
  const objects = entries.filter(({ virtual }) => !virtual).map(({ object }) => object);
  const declared = scopesOf(objects);
  const recorded = recordedScopes(objects);
  const served = new Map<string, boolean | undefined>();
  const unknownScope = fallbackOn([403, 500, 502, 503, 504], undefined);
  await Promise.all(
    [...groupBy(objects.filter(isCustom), ({ type }) => type)].map(async ([type, [sample]]) =>
      served.set(type, (await requests.addressOf(sample!, 'any').catch(unknownScope))?.type.namespaced),
    ),
  );
  return (entry) => {
    const { object, virtual } = entry;
    if (virtual || !isCustom(object)) return entry;
    const destination = { namespace: object.home, cluster: object.cluster };
    const placed = place(
      object,
      destination,
      (kind) => served.get(typeOf(kind)) ?? declared(kind) ?? recorded.get(typeOf(kind)),
    );
    return placed.key === object.key ? entry : { ...entry, object: placed };
  };
}

/** Infers scopes from the ledger: an earlier run that knew a kind's scope added or removed its objects' namespace. */
function recordedScopes(objects: readonly KubeObject[]): Map<string, boolean> {
  const placed = objects.filter(({ namespace, body }) => !namespace !== !textAt(body, 'metadata', 'namespace'));
  return new Map(placed.map(({ type, namespace }) => [type, namespace !== '']));
}
