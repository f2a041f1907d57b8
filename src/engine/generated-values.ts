import { isHook } from '../deployers/own/hook-marks.ts';
import { groupBy } from '../model/collections.ts';
import { isRecord, recordAt, textAt, valueAt, type Json, type JsonObject, type Path } from '../model/json.ts';
import { counterpartOf } from '../model/list-items.ts';
import type { KubeObject, StringMap } from '../model/object.ts';
import { throwIfAny } from '../model/problem.ts';
import { valuesOf } from './masker.ts';
import { survey, type Survey } from './prepare/survey.ts';
import type { Requests } from './requests.ts';
import type { Desired } from './revision.ts';

/** A shorter value is found in others by chance. */
const SHORTEST_EMBEDDED = 6;
const PEM = '-----BEGIN ';
const CHECKSUM = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** A text that two renders of one input disagree on. Values are bytes, as Latin-1, and a Secret's are decoded. */
interface Unsteady {
  readonly object: KubeObject;
  readonly path: Path;
  readonly renders: readonly [string, string];
}

interface Settled extends Unsteady {
  readonly value: string;
}

export interface Keeper {
  readonly desired: (desired: Desired) => Desired;
  /** For other text of the first render, such as its notes. */
  readonly text: (text: string) => string;
}

/**
 * Finds what a chart makes up anew in each render, and gives what puts the live values back into a render. What is
 * made from such a value follows it: a URL with the password in it, a certificate's CA bundle, a checksum on pods.
 */
export async function generatedValuesKeeper(
  requests: Requests,
  [first, second]: readonly [Desired, Desired],
  rotated: readonly string[],
): Promise<Keeper> {
  const unsteady = unsteadyBetween(first, second);
  const secrets = unsteady.filter(isSecretValue);
  throwIfAny(
    rotated
      .filter((name) => !secrets.some(({ object }) => object.name === name))
      .map((name) => ({ message: `--rotate: no Secret ${name} has a value that differs from one render to the next` })),
  );
  if (secrets.length === 0) return { desired: (desired) => desired, text: (text) => text };
  const configs = first.entries.map(({ object }) => object).filter((object) => isConfig(object) && !isHook(object));
  const found = await survey(requests, [...new Set([...unsteady.map(({ object }) => object), ...configs])], () => true);

  const isRotated = ({ object }: Unsteady): boolean => rotated.includes(object.name);
  const settled: Settled[] = [];
  const sources: Settled[] = [];
  // A value comes before those that may embed it.
  secrets.sort((a, b) => a.renders[0].length - b.renders[0].length || Number(isRotated(b)) - Number(isRotated(a)));
  for (const each of secrets) {
    const derived = derivedFrom(sources, each);
    const value = derived ?? (isRotated(each) ? undefined : liveValueOf(each, found)) ?? each.renders[0];
    settled.push({ ...each, value });
    if (derived === undefined) sources.push({ ...each, value });
  }

  const certificates = sources.filter(({ value }) => value.includes(PEM));
  const keepsCertificates = certificates.length > 0 && certificates.every(({ value, renders }) => value !== renders[0]);
  const checksums: Unsteady[] = [];
  for (const each of unsteady.filter((other) => !isSecretValue(other))) {
    const isTrust = each.path.at(-1) === 'caBundle' || each.renders[0].includes(PEM);
    const value = derivedFrom(sources, each) ?? (isTrust && keepsCertificates ? liveValueOf(each, found) : undefined);
    if (value !== undefined) settled.push({ ...each, value });
    else if (CHECKSUM.test(each.renders[0])) checksums.push(each);
  }

  // A checksum is there to restart pods when their settings change, so it stays only if none has.
  const steadied = withValues(first, settled).entries.map(({ object }) => object);
  const isAsLive = steadied.every((object) => !isConfig(object) || isHook(object) || hasLiveData(object, found));
  for (const each of isAsLive ? checksums : [])
    settled.push({ ...each, value: liveValueOf(each, found) ?? each.renders[0] });
  return {
    desired: (desired) => withValues(desired, settled),
    text: (text) => Buffer.from(substituted(sources, Buffer.from(text).toString('latin1'), 0), 'latin1').toString(),
  };
}

function unsteadyBetween(first: Desired, second: Desired): Unsteady[] {
  const twins = groupBy(second.entries, ({ object }) => object.key);
  return first.entries.flatMap(({ object }) => {
    const twin = twins.get(object.key)?.shift()?.object;
    const found: Unsteady[] = [];
    const compare = (a: Json | undefined, b: Json | undefined, path: Path): void => {
      if (typeof a === 'string' && typeof b === 'string' && a !== b) {
        const bytesOf = (text: string): string => Buffer.from(text, encodingAt(object, path)).toString('latin1');
        found.push({ object, path, renders: [bytesOf(a), bytesOf(b)] });
      }
      if (Array.isArray(a)) a.forEach((item, index) => compare(item, valueAt(b, index), [...path, index]));
      if (isRecord(a)) for (const key of Object.keys(a)) compare(a[key], valueAt(b, key), [...path, key]);
    };
    compare(object.body, twin?.body, []);
    return found;
  });
}

/** The text with the settled values in it, if those are all that makes it differ. */
function derivedFrom(sources: readonly Settled[], { renders }: Unsteady): string | undefined {
  const text = substituted(sources, renders[0], 0);
  return text === substituted(sources, renders[1], 1) ? text : undefined;
}

function substituted(sources: readonly Settled[], rendered: string, side: 0 | 1): string {
  const encoded = (text: string): string => Buffer.from(text, 'latin1').toString('base64');
  return sources.reduceRight((text, { renders: { [side]: fresh }, value }) => {
    if (fresh.length < SHORTEST_EMBEDDED) return text;
    return text.replaceAll(fresh, () => value).replaceAll(encoded(fresh), encoded(value));
  }, rendered);
}

function liveValueOf(unsteady: Unsteady, found: Survey): string | undefined {
  const { object, path } = unsteady;
  let live: Json | undefined = found.get(object.key);
  if (isSecretValue(unsteady)) return valuesOf(recordAt(live)).get(String(path[1]))?.toString('latin1');
  let declared: Json | undefined = object.body;
  for (const step of path) {
    declared = valueAt(declared, step);
    live = typeof step === 'number' && Array.isArray(live) ? counterpartOf(declared!, step, live) : valueAt(live, step);
  }
  return typeof live === 'string' ? Buffer.from(live).toString('latin1') : undefined;
}

function hasLiveData({ type, key, body }: KubeObject, found: Survey): boolean {
  const live = found.get(key);
  if (!live) return false;
  if (type !== 'Secret') return Object.entries(recordAt(body, 'data')).every(([k, v]) => textAt(live, 'data', k) === v);
  const values = valuesOf(live);
  return [...valuesOf(body)].every(([name, value]) => values.get(name)?.equals(value));
}

function withValues(desired: Desired, settled: readonly Settled[]): Desired {
  const byKey = groupBy(settled, ({ object }) => object.key);
  const entries = desired.entries.map((entry) => {
    const { object } = entry;
    const values = byKey.get(object.key)?.filter(({ path }) => textAt(object.body, ...path) !== undefined);
    if (!values) return entry;
    const body = structuredClone(object.body);
    for (const { path, value } of values) {
      const holder = valueAt(body, ...path.slice(0, -1)) as JsonObject;
      holder[path.at(-1)!] = Buffer.from(value, 'latin1').toString(encodingAt(object, path));
    }
    const updated = (field: 'labels' | 'annotations'): StringMap =>
      Object.fromEntries(Object.entries(object[field]).map(([k, v]) => [k, textAt(body, 'metadata', field, k) ?? v]));
    return { ...entry, object: { ...object, body, labels: updated('labels'), annotations: updated('annotations') } };
  });
  return { ...desired, entries };
}

function encodingAt({ type }: KubeObject, [field]: Path): BufferEncoding {
  return type === 'Secret' && field === 'data' ? 'base64' : 'utf8';
}

function isSecretValue({ object, path: [field] }: Unsteady): boolean {
  return object.type === 'Secret' && (field === 'data' || field === 'stringData');
}

function isConfig({ type }: KubeObject): boolean {
  return type === 'Secret' || type === 'ConfigMap';
}
