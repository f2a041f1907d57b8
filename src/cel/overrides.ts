import * as v from 'valibot';
import { parseFieldPath, withValueAt, type FieldStep } from '../kube/eno-path.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { ownsValue } from '../kube/managed-fields.ts';
import { OVERRIDES } from '../model/eno/annotations.ts';
import { fromJsonText, isRecord, type Json, type JsonObject } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';
import { attempt } from '../model/problem.ts';
import { didYouMean } from '../model/spelling.ts';
import { compile, compileErrorOf } from './expression.ts';
import { timestampText } from './functions.ts';

const VARIABLES = ['self', 'composition', 'pathManagedByEno'];
/** Fields that Eno managed count as Tideway's after a takeover. */
const OUR_MANAGERS = ['tideway', 'eno'];
const MOST_OVERRIDES = 1000;
const IDENTITY = /^(apiVersion|kind|metadata|metadata\.name(space)?)$/;

const EntrySchema = v.looseObject({
  path: v.string(),
  condition: v.nullish(v.string()),
  value: v.nullish(v.custom<Json>(() => true)),
  valueExpression: v.nullish(v.string()),
});
const FIELDS = Object.keys(EntrySchema.entries);

type Override = v.InferOutput<typeof EntrySchema> & { readonly steps: readonly FieldStep[] };

/** The faults never quote a value, which may be a Secret's. */
export function readOverrides(text: string): { overrides: Override[]; faults: string[] } {
  const refused = (fault: string): { overrides: []; faults: string[] } => ({ overrides: [], faults: [fault] });
  const entries = attempt(() => fromJsonText(text) ?? []);
  if (entries === undefined) return refused('it is not valid JSON');
  if (!Array.isArray(entries)) return refused('write a JSON list of {"path", "condition", "value"}');
  if (entries.length > MOST_OVERRIDES) return refused(`it has more than ${MOST_OVERRIDES} entries`);
  const read = entries.map(readEntry);
  return {
    overrides: read.filter((entry) => typeof entry !== 'string'),
    faults: read.flatMap((entry, index) => (typeof entry === 'string' ? `entry ${index + 1}: ${entry}` : [])),
  };
}

function readEntry(entry: Json): Override | string {
  const unknown = Object.keys(isRecord(entry) ? entry : {}).find((field) => !FIELDS.includes(field));
  if (unknown !== undefined) return `unknown field "${unknown}"${didYouMean(unknown, FIELDS)}`;
  const { success, output, issues } = v.safeParse(EntrySchema, entry);
  if (!success) return `"${v.getDotPath(issues[0]) ?? 'path'}" must be a string`;
  const { path, condition, value, valueExpression } = output;
  const steps = parseFieldPath(path);
  if ('fault' in steps) return `bad path: ${steps.fault}`;
  if (IDENTITY.test(steps.map((step) => ('field' in step ? step.field : '*')).join('.'))) {
    return "an override cannot change an object's kind, name or namespace";
  }
  if (valueExpression && (value ?? undefined) !== undefined) return 'give "value" or "valueExpression", not both';
  const faults = [condition, valueExpression].map((source) => (source ? compileErrorOf(source, VARIABLES) : undefined));
  return faults.find(Boolean) ?? { ...output, steps };
}

/** A manifest's body after its overrides, in order. Their expressions see the live object. */
export function overriddenBody(manifest: Manifest, live: LiveObject | undefined, composition: Json): JsonObject {
  const { overrides } = readOverrides(manifest.annotations[OVERRIDES] ?? '[]');
  return overrides.reduce((body, { steps, condition, value, valueExpression }) => {
    const bindings = { self: live ?? {}, composition, pathManagedByEno: isOurs(live, steps) };
    const evaluate = (source: string): Json | undefined => {
      const result = compile(source, VARIABLES).evaluate(bindings);
      return 'value' in result ? fromCel(result.value) : undefined;
    };
    if (condition && evaluate(condition) !== true) return body;
    if (!valueExpression) return withValueAt(body, steps, value ?? undefined);
    const computed = live && evaluate(valueExpression);
    return computed === undefined || computed === null ? body : withValueAt(body, steps, computed);
  }, manifest.body);
}

function isOurs(live: LiveObject | undefined, steps: readonly FieldStep[]): boolean {
  return (live?.metadata.managedFields ?? []).some(
    (entry) => OUR_MANAGERS.includes(entry.manager) && ownsValue(entry, steps),
  );
}

/** `undefined` for what has no form in JSON. */
function fromCel(value: unknown): Json | undefined {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value === 'number') return Number.isFinite(value) ? value : undefined;
  if (typeof value !== 'object' || value === null) return value as Json;
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (value instanceof Date) return timestampText(value);
  if (Array.isArray(value)) return value.map((item) => fromCel(item) ?? null);
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value) as object | null)) {
    const primitive = value.valueOf();
    return typeof primitive === 'bigint' ? fromCel(primitive) : undefined;
  }
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, fromCel(field) ?? null]));
}
