import { isRecord, listAt, textAt, valueAt, type Json, type JsonObject, type Path } from '../model/json.ts';

/** A field of a custom resource that its CRD does not declare, or whose value is not among those that it lists. */
export interface Misfit {
  readonly path: Path;
  readonly lacks: 'field' | 'value';
}

/** The API server checks these itself, and an apply does not write `status`. */
const NOT_BY_SCHEMA = new Set(['apiVersion', 'kind', 'metadata', 'status']);

/** Lists what the schema of one version of a CRD has no place for. It validates nothing else. */
export function misfitsIn(resource: JsonObject, crd: Json, version: string): Misfit[] {
  const definition = listAt(crd, 'spec', 'versions').find((one) => textAt(one, 'name') === version);
  const schema = valueAt(definition, 'schema', 'openAPIV3Schema');
  if (valueAt(crd, 'spec', 'preserveUnknownFields') === true) return [];
  const fields = Object.entries(resource).filter(([field]) => !NOT_BY_SCHEMA.has(field));
  return misfitsAt([], Object.fromEntries(fields), schema);
}

function misfitsAt(path: Path, value: Json | undefined, schema: Json | undefined): Misfit[] {
  if (value == null || !isRecord(schema)) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => misfitsAt([...path, index], item, schema.items));
  if (!isRecord(value)) {
    const choices = listAt(schema, 'enum');
    return choices.length > 0 && !choices.includes(value) ? [{ path, lacks: 'value' }] : [];
  }
  const isOpen =
    schema['x-kubernetes-preserve-unknown-fields'] === true || schema['x-kubernetes-embedded-resource'] === true;
  return Object.entries(value).flatMap(([field, inner]): Misfit[] => {
    const declared = valueAt(schema, 'properties', field) ?? schema.additionalProperties;
    if (declared) return misfitsAt([...path, field], inner, declared);
    return isOpen || inner === null ? [] : [{ path: [...path, field], lacks: 'field' }];
  });
}
