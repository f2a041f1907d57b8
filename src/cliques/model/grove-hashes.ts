// Grove hashes a dump of Go structures, which nothing else can reproduce. So a set that was taken over records which
// of Grove's hashes stands for which of ours, and goes on using Grove's until the template changes.
import { parseQuantity } from '../../kube/quantity.ts';
import { compareText } from '../../model/collections.ts';
import { isRecord, textAt, type Json, type JsonObject } from '../../model/json.ts';

/** An annotation on a set: a comma list of `OURS=GROVES`. */
export const GROVE_HASHES = 'tideway.dev/grove-hashes';

export function groveHashesOf(set: Readonly<JsonObject>): Map<string, string> {
  const text = textAt(set, 'metadata', 'annotations', GROVE_HASHES) ?? '';
  return new Map([...text.matchAll(/(\w+)=([\w.-]+)/g)].map(([, ours, groves]) => [ours!, groves!]));
}

export function groveHashesText(hashes: ReadonlyMap<string, string>): string {
  return [...hashes].map((pair) => pair.join('=')).join();
}

/** What Grove's webhook adds to a pod spec. */
const POD_DEFAULTS: JsonObject = { restartPolicy: 'Always', terminationGracePeriodSeconds: 30 };
/** What Grove's schema adds, or its Go types leave out, at any depth. */
const FIELD_DEFAULTS: JsonObject = {
  protocol: 'TCP',
  name: '',
  value: '',
  service: '',
  divisor: '0',
  initialDelaySeconds: 0,
  readOnly: false,
  optional: false,
  hostNetwork: false,
  hostPID: false,
  hostIPC: false,
  stdin: false,
  tty: false,
};
/** Elsewhere an empty map has a meaning, as in a selector. */
const SAME_IF_EMPTY = ['resources', 'requests', 'limits', 'metadata'];
const QUANTITY_MAPS = ['requests', 'limits', 'overhead'];

/** Returns a pod spec in a form that is the same whether or not it has passed through Grove's webhook and schema. */
export function canonicalPodSpec(podSpec: Readonly<JsonObject>): Json {
  const fields = Object.entries(podSpec).filter(([key, value]) => value !== POD_DEFAULTS[key]);
  return canonical(Object.fromEntries(fields), '', false);
}

function canonical(value: Json, key: string, isQuantity: boolean): Json {
  if (Array.isArray(value)) return value.map((item) => canonical(item, key, false));
  if (!isRecord(value)) return isQuantity && typeof value === 'string' ? (parseQuantity(value) ?? value) : value;
  const fields = Object.entries(value).flatMap(([field, given]): [string, Json][] => {
    if (given === undefined || given === null || given === FIELD_DEFAULTS[field]) return [];
    const item = canonical(given, field, field === 'sizeLimit' || QUANTITY_MAPS.includes(key));
    const mayBeLeftOut = Array.isArray(item) || (isRecord(item) && SAME_IF_EMPTY.includes(field));
    return mayBeLeftOut && Object.keys(item).length === 0 ? [] : [[field, item]];
  });
  return Object.fromEntries(fields.sort(([a], [b]) => compareText(a, b)));
}
