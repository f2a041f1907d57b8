import type { ResourceType } from '../../cluster/port.ts';
import { typeOf } from '../../model/object.ts';
import type { Survey } from './cached-reader.ts';
import { isTerminating, type Present } from './observed-object.ts';

interface Search {
  /** Resources as `plural.group`, where it is known which to look at. */
  readonly resources?: readonly string[];
  readonly where?: (object: Present) => boolean;
}

/** The metadata of what is in a namespace, or in the whole cluster if none is named. Terminating objects come first. */
export async function contentsOf(namespace: string, survey: Survey, search: Search = {}): Promise<Present[]> {
  const { resources, where = () => true } = search;
  const isWanted = ({ group, kind, plural, namespaced, verbs }: ResourceType): boolean =>
    (namespaced || namespace === '') &&
    verbs.includes('list') &&
    verbs.includes('delete') &&
    kind !== 'Event' &&
    (resources?.includes(typeOf({ group, kind: plural })) ?? true);
  const types = (await survey.discover()).types.filter(isWanted);
  const lists = await Promise.all(types.map((type) => survey.list(type, { namespace, metadataOnly: true })));
  return lists
    .flatMap((list) => list?.filter(where) ?? [])
    .sort((a, b) => Number(isTerminating(b)) - Number(isTerminating(a)));
}
