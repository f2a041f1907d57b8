import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { textAt, toJsonText, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { dataOf, isConfig, isData, isMetadata, type Render, type VaryingField } from './fields.ts';

const CHECKSUM_NAME = /checksum|hash|digest|sha\d/i;

/** Whether a field is there to restart pods when their settings change. */
export function isChecksum(field: VaryingField): boolean {
  const { object, path, renders } = field;
  if (isData(field) || !renders.every((text) => /^(sha\d+[:-])?[0-9a-f]{6,}$/.test(text))) return false;
  const name = path.at(-1) === 'value' ? textAt(object.body, ...path.slice(0, -1), 'name') : String(path.at(-1));
  return CHECKSUM_NAME.test(name ?? '') || (isMetadata(field) && renders[0].length >= 32);
}

/**
 * Returns a test of whether an object's checksum in `other` is still valid for the Secrets and ConfigMaps in `render`.
 * A checksum that varies may cover each one with a generated value, the others of their template files, and those that
 * the object names.
 */
export function sameSettingsTest(
  render: Render,
  varying: readonly VaryingField[],
  other: (object: KubeObject) => JsonObject | undefined,
): (object: KubeObject) => boolean {
  const generating = varying.filter(isData).map(({ object }) => object);
  const keys = new Set(generating.map(({ key }) => key));
  const templates = new Set(generating.flatMap(({ template }) => template ?? []));
  const changed = render.filter((object) => {
    if (!isConfig(object)) return false;
    const body = other(object);
    if (!body) return !isHook(object);
    const theirs = dataOf(object, body);
    return [...dataOf(object)].some(([key, value]) => theirs.get(key) !== value) || hasLostKey(object, body);
  });
  if (changed.some(({ key, template }) => keys.has(key) || templates.has(template ?? ''))) return () => false;
  return ({ body }) => {
    const text = toJsonText(body);
    return !changed.some(({ name }) => text.includes(JSON.stringify(name)));
  };
}

/** A live object may have keys that others have added, so only a manifest shows that one was dropped. */
function hasLostKey(object: KubeObject, other: JsonObject): boolean {
  return textAt(other, 'metadata', 'uid') === undefined && dataOf(object, other).size > dataOf(object).size;
}
