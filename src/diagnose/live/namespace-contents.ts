import type { ResourceType } from '../../cluster/port.ts';
import { typeOf } from '../../model/object.ts';
import type { CachedReader } from './cached-reader.ts';
import { isTerminating, type ExistingObject } from './observed-object.ts';

interface Search {
  /** Limits the search to these resources, written as `plural.group`. */
  readonly resources?: readonly string[];
  readonly where?: (object: ExistingObject) => boolean;
}

/**
 * Lists the metadata of everything in a namespace, or in the cluster if `namespace` is empty. Terminating objects come
 * first.
 */
export async function contentsOf(
  namespace: string,
  reader: CachedReader,
  search: Search = {},
): Promise<ExistingObject[]> {
  const { resources, where = () => true } = search;
  const isWanted = ({ group, kind, plural, namespaced, verbs }: ResourceType): boolean =>
    (namespaced || namespace === '') &&
    verbs.includes('list') &&
    verbs.includes('delete') &&
    kind !== 'Event' &&
    (resources?.includes(typeOf({ group, kind: plural })) ?? true);
  const types = (await reader.discover()).types.filter(isWanted);
  const lists = await Promise.all(types.map((type) => reader.list(type, { namespace, metadataOnly: true })));
  return lists
    .flatMap((list) => list?.filter(where) ?? [])
    .sort((a, b) => Number(isTerminating(b)) - Number(isTerminating(a)));
}
