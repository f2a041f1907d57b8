// Sets of fields, and the `fieldsV1` form that managedFields keeps them in.
import { isRecord, type JsonObject } from '../../model/json.ts';

/** Steps as fieldsV1 spells them (`f:name`, `k:{"name":"app"}`, `v:"item"`), each after a separator. */
export type FieldPath = string;

const SEPARATOR = '\0';

export function childPath(parent: FieldPath, step: string): FieldPath {
  return parent + SEPARATOR + step;
}

export function fieldPath(...fields: string[]): FieldPath {
  return fields.reduce((path, field) => childPath(path, `f:${field}`), '');
}

export function isListItem(path: FieldPath): boolean {
  return path[path.lastIndexOf(SEPARATOR) + 1] !== 'f';
}

export function withAncestors(paths: Iterable<FieldPath>): Set<FieldPath> {
  const all = new Set<FieldPath>();
  for (let path of paths) {
    for (; path !== '' && !all.has(path); path = path.slice(0, path.lastIndexOf(SEPARATOR))) all.add(path);
  }
  return all;
}

export function toFieldsV1(paths: ReadonlySet<FieldPath>): JsonObject {
  const root: JsonObject = {};
  const nodes = [...paths].sort().map((path) => {
    let node = root;
    for (const step of path.split(SEPARATOR).slice(1)) node = (node[step] ??= {}) as JsonObject;
    return node;
  });
  for (const node of nodes) if (Object.keys(node).length > 0) node['.'] = {};
  return root;
}

export function fromFieldsV1(node: JsonObject, path: FieldPath = '', paths = new Set<FieldPath>()): Set<FieldPath> {
  const steps = Object.keys(node);
  if (path !== '' && steps.length === 0) paths.add(path);
  for (const step of steps) {
    const child = node[step];
    if (step === '.') paths.add(path);
    else if (isRecord(child)) fromFieldsV1(child, childPath(path, step), paths);
  }
  return paths;
}

/** As a conflict names a field: `.spec.containers[name="app"].image`. */
export function describePath(path: FieldPath): string {
  const describeStep = (step: string): string => {
    const text = step.slice(2);
    if (step.startsWith('f:')) return `.${text}`;
    return step.startsWith('v:') ? `[=${text}]` : `[${text.replace(/^\{"(\w+)":(.*)\}$/s, '$1=$2')}]`;
  };
  return path.split(SEPARATOR).slice(1).map(describeStep).join('');
}
