// Older servers and clients accept a list that repeats a name. A server-side apply refuses it.
import { distinct } from '../model/collections.ts';
import { listAt, recordAt, textAt, type Json, type JsonObject, type Path } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { workloadOf } from '../model/workload.ts';
import { withField } from './field-path.ts';

interface Repeat {
  readonly path: Path;
  readonly names: readonly string[];
  /** The list with only the last item of each name, which is the one that a container gets. */
  readonly items: Json[];
}

/** Finds the repeated variables and pull Secrets of a pod that can be left out with no effect on it. */
export function repeatsIn(object: KubeObject): Repeat[] {
  const workload = workloadOf(object);
  if (!workload) return [];
  const { spec, specPath } = workload;
  const variables = ['initContainers', 'containers'].flatMap((field) =>
    listAt(spec, field).map((_, index): Path => [field, index, 'env']),
  );
  return [...variables, ['imagePullSecrets']].flatMap((path) => {
    const list = listAt(spec, ...path);
    const names = list.map((item) => textAt(item, 'name') ?? '');
    if (new Set(names).size === names.length) return [];
    const isOverridden = (name: string, index: number): boolean => {
      const next = names.indexOf(name, index + 1);
      // A variable up to the next of this name may be made from this one.
      const isUsed = (item: Json): boolean => textAt(item, 'value')?.includes(`$(${name})`) ?? false;
      return next >= 0 && !list.slice(index + 1, next + 1).some(isUsed);
    };
    const items = list.filter((_, index) => !isOverridden(names[index]!, index));
    const repeat = { path: [...specPath, ...path], names: distinct(names.filter(isOverridden)), items };
    return items.length < list.length ? repeat : [];
  });
}

export function bodyWithoutRepeats(object: KubeObject): JsonObject {
  return repeatsIn(object).reduce<JsonObject>(
    (body, { path, items }) => recordAt(withField(body, path, items)),
    object.body,
  );
}
