// Finds the CEL expressions over an owner that give the name and the namespace of an object that it made.
import { cached, distinct, pushTo } from '../../model/collections.ts';
import { isRecord, type Json, type Path } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { celString } from '../learned-rules.ts';

export const OWN_NAME = 'self.metadata.name';

/** Fields that lie deeper are the settings of an embedded object, such as a pod template. */
const DEEPEST = 6;
const LONGEST_NAME = 253;
const IDENTIFIER =
  /^(?!(in|true|false|null|as|break|const|continue|else|for|function|if|import|let|loop|package|return|var|void|while)$)[A-Za-z_]\w*$/;
/** A hash, a part of a UID or a time differs on the next cluster. */
const GENERATED_WORD = /^(?=(.*\d){2})[a-z0-9]{5,}$/;

export interface NamePattern {
  readonly nameFrom: string;
  /** The expression of the field that it reads, unless the name is fixed. */
  readonly field?: string;
  /** Lower is likelier, where several patterns fit. */
  readonly rank: number;
}

export function celPath(path: Path, optional = false): string {
  const mark = optional ? '?' : '';
  return path
    .map(String)
    .map((key) => (IDENTIFIER.test(key) ? `.${mark}${key}` : `[${mark}${celString(key)}]`))
    .join('');
}

interface Field {
  readonly values: readonly string[];
  readonly isList: boolean;
}

const fieldsByOwner = new WeakMap<KubeObject, Map<string, Field>>();

/** The owner's name and the texts in its spec, by the expression that reads each. One list may lie on the way. */
export function fieldsOf(owner: KubeObject): ReadonlyMap<string, Field> {
  return cached(fieldsByOwner, owner, () => {
    const texts = new Map([[OWN_NAME, [owner.name]]]);
    const lists = new Map<string, string[]>();
    const visit = (value: Json | undefined, path: Path, list?: Path): void => {
      if (path.length + (list?.length ?? 0) > DEEPEST) return;
      if (isRecord(value)) for (const [key, inner] of Object.entries(value)) visit(inner, [...path, key], list);
      else if (Array.isArray(value)) for (const item of list ? [] : value) visit(item, [], path);
      else if (typeof value !== 'string' || value === '' || value.length > LONGEST_NAME) return;
      else if (!list) pushTo(texts, `self${celPath(path)}`, value);
      else {
        const items = path.length > 0 ? `.map(item, item${celPath(path, true)}.orValue(''))` : '';
        pushTo(lists, `self${celPath(list)}${items}`, value);
      }
    };
    visit(owner.body.spec, ['spec']);
    const entries = (found: Map<string, string[]>, isList: boolean): [string, Field][] =>
      [...found].map(([expression, values]) => [expression, { values: distinct(values), isList }]);
    return new Map([...entries(texts, false), ...entries(lists, true)]);
  });
}

export function namePatternsOf(owner: KubeObject, name: string): NamePattern[] {
  const patterns: NamePattern[] = isGenerated(name) ? [] : [{ nameFrom: celString(name), rank: 3 }];
  for (const [field, { values, isList }] of fieldsOf(owner)) {
    for (const [prefix, suffix] of values.flatMap((value) => affixesAround(value, name))) {
      const joined = (middle: string): string =>
        [prefix && celString(prefix), middle, suffix && celString(suffix)].filter(Boolean).join(' + ');
      const isWhole = prefix + suffix === '';
      const fromList = isWhole ? field : `${field}.filter(name, name != '').map(name, ${joined('name')})`;
      const rank = field === OWN_NAME ? 1 : isWhole ? 0 : 2;
      patterns.push({ nameFrom: isList ? fromList : joined(field), field, rank });
    }
  }
  return patterns;
}

/** `undefined` stands for the default: the owner's namespace, or none. */
export function namespacePatternsOf(owner: KubeObject, namespace: string): (string | undefined)[] {
  if (namespace === '' || namespace === owner.namespace) return [undefined];
  const fields = [...fieldsOf(owner)].filter(([, { values, isList }]) => !isList && values[0] === namespace);
  return [...fields.map(([field]) => field), celString(namespace)];
}

/** What stands before and after each place where `value` makes up whole words of a name. */
function affixesAround(value: string, name: string): [string, string][] {
  const found: [string, string][] = [];
  for (let at = name.indexOf(value); at >= 0; at = name.indexOf(value, at + 1)) {
    const [prefix, suffix] = [name.slice(0, at), name.slice(at + value.length)];
    const isWords = !/[a-z0-9]$/i.test(prefix) && !/^[a-z0-9]/i.test(suffix);
    if (isWords && !isGenerated(prefix + suffix)) found.push([prefix, suffix]);
  }
  return found;
}

function isGenerated(text: string): boolean {
  return text.split(/[^a-z0-9]/).some((word) => GENERATED_WORD.test(word));
}
