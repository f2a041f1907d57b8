import { counterpartOf } from '../../kube/field-path.ts';
import { cached, groupBy } from '../../model/collections.ts';
import { isRecord, recordAt, valueAt, type Json, type JsonObject, type Path } from '../../model/json.ts';
import { labelsAndAnnotationsOf, type KubeObject } from '../../model/object.ts';

/** A text in an object. Texts are handled as bytes, in Latin-1, and those of a Secret are decoded. */
export interface Field {
  readonly object: KubeObject;
  readonly path: Path;
}

/** A field on which renders of one input disagree, with its text in each. */
export interface VaryingField extends Field {
  readonly renders: readonly [string, ...string[]];
}

export interface FieldValue extends VaryingField {
  readonly value: string;
}

export type Render = readonly KubeObject[];

/** The fields of the first render that have another text in any of the others. */
export function varyingFields(first: Render, others: readonly Render[]): VaryingField[] {
  const twinsOf = others.map((render) => groupBy(render, ({ key }) => key));
  const found: VaryingField[] = [];
  for (const object of first) {
    const compare = (ours: Json | undefined, theirs: readonly (Json | undefined)[], path: Path): void => {
      if (typeof ours === 'string') {
        const texts = theirs.filter((text) => typeof text === 'string');
        if (texts.every((text) => text === ours)) return;
        const decode = (text: string): string => decoded({ object, path }, text);
        found.push({ object, path, renders: [decode(ours), ...texts.map(decode)] });
      }
      for (const step of Array.isArray(ours) ? ours.keys() : isRecord(ours) ? Object.keys(ours) : []) {
        const inner = theirs.map((value) => valueAt(value, step));
        compare(valueAt(ours, step), inner, [...path, step]);
      }
    };
    const twins = twinsOf.map((byKey) => byKey.get(object.key)?.shift()?.body);
    compare(object.body, twins, []);
  }
  return found;
}

/** The text of a field in another version of its object, such as the live one. */
export function textIn(other: JsonObject | undefined, field: Field): string | undefined {
  const { object, path } = field;
  if (isData(field)) return other && dataOf(object, other).get(String(path[1]));
  let [declared, value]: (Json | undefined)[] = [object.body, other];
  for (const step of path) {
    declared = valueAt(declared, step);
    const isItem: boolean = typeof step === 'number' && Array.isArray(value);
    value = isItem ? counterpartOf(declared!, Number(step), value as Json[]) : valueAt(value, step);
  }
  return typeof value === 'string' ? decoded(field, value) : undefined;
}

const decodedData = new WeakMap<JsonObject, ReadonlyMap<string, string>>();

export function dataOf(object: KubeObject, body: JsonObject = object.body): ReadonlyMap<string, string> {
  const entriesAt = (field: string): [string, string][] =>
    Object.entries(recordAt(body, field)).map(([key, text]) => [
      key,
      typeof text === 'string' ? decoded({ object, path: [field] }, text) : '',
    ]);
  return cached(decodedData, body, () => new Map(DATA_FIELDS.flatMap(entriesAt)));
}

export function withValues(render: Render, values: readonly FieldValue[]): KubeObject[] {
  const byObject = groupBy(values, ({ object }) => object);
  return render.map((object) => {
    const own = byObject.get(object);
    if (!own) return object;
    const body = structuredClone(object.body);
    for (const field of own) {
      const parent = valueAt(body, ...field.path.slice(0, -1)) as JsonObject;
      parent[field.path.at(-1)!] = Buffer.from(field.value, 'latin1').toString(encodingOf(field));
    }
    return { ...object, ...labelsAndAnnotationsOf(body), body };
  });
}

export function isConfig({ type }: KubeObject): boolean {
  return type === 'Secret' || type === 'ConfigMap';
}

export function isData({ object, path: [field] }: Field): boolean {
  return isConfig(object) && DATA_FIELDS.includes(String(field));
}

/** Whether it is an annotation or a label, of the object or of a template in it. */
export function isMetadata({ path }: Field): boolean {
  return /(annotations|labels)$/i.test(String(path.at(-2)));
}

/** `stringData` wins over `data`, so it comes last. */
const DATA_FIELDS = ['data', 'binaryData', 'stringData'];

function decoded(field: Field, text: string): string {
  return Buffer.from(text, encodingOf(field)).toString('latin1');
}

function encodingOf({ object: { type }, path: [field] }: Field): BufferEncoding {
  return (type === 'Secret' && field === 'data') || (type === 'ConfigMap' && field === 'binaryData')
    ? 'base64'
    : 'utf8';
}
