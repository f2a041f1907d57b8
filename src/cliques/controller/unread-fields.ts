import { isRecord, recordAt, valueAt, type Json, type JsonObject, type Path } from '../../model/json.ts';
import { GROVE_GROUP, OUR_API } from '../model/labels.ts';
import { templateOf } from '../model/template.ts';
import { cliqueCrds } from './crds.ts';

/** Lists what a converted set still has that nothing would read: Grove's annotations, and fields that our CRD lacks. */
export function unreadFields(set: JsonObject): Path[] {
  const { cliques, groups } = templateOf(set);
  const holders = [['metadata'], ...[...cliques, ...groups].map(({ path }) => path)];
  const annotations = holders.flatMap((holder) =>
    Object.keys(recordAt(set, ...holder, 'annotations'))
      .filter((key) => key.startsWith(`${GROVE_GROUP}/`) || key.includes(`.${GROVE_GROUP}/`))
      .map((key) => [...holder, 'annotations', key]),
  );
  const crd = cliqueCrds(OUR_API).find((one) => valueAt(one, 'spec', 'names', 'kind') === set.kind);
  const schema = valueAt(crd, 'spec', 'versions', 0, 'schema', 'openAPIV3Schema', 'properties', 'spec');
  return [...annotations, ...outside(schema, set.spec, ['spec'])];
}

function outside(schema: Json | undefined, value: Json | undefined, path: Path): Path[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => outside(valueAt(schema, 'items'), item, [...path, i]));
  const properties = valueAt(schema, 'properties');
  if (!isRecord(value) || !isRecord(properties) || valueAt(schema, 'x-kubernetes-preserve-unknown-fields')) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    Object.hasOwn(properties, key) && properties[key]
      ? outside(properties[key], item, [...path, key])
      : [[...path, key]],
  );
}
