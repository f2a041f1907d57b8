import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { leavesWithPaths } from '../../kube/value-paths.ts';
import { textAt, toJsonText, valueAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import {
  dataOf,
  isConfig,
  isData,
  isMetadata,
  textIn,
  type FieldValue,
  type Render,
  type VaryingField,
} from './fields.ts';

/** Finds another version of an object. */
export type BodyOf = (object: KubeObject) => JsonObject | undefined;

const CHECKSUM_NAME = /checksum|hash|digest|sha\d/i;

/** Whether a field is there to restart pods when their settings change. */
export function isChecksum(field: VaryingField): boolean {
  const { object, path, renders } = field;
  if (isData(field) || !renders.every((text) => /^(sha\d+[:-])?[0-9a-f]{6,}$/.test(text))) return false;
  const name = path.at(-1) === 'value' ? textAt(object.body, ...path.slice(0, -1), 'name') : String(path.at(-1));
  return CHECKSUM_NAME.test(name ?? '') || (isMetadata(field) && renders[0].length >= 32);
}

/** The checksums that have another value in `other`, each with that value. */
export function changedChecksums(render: Render, other: BodyOf): FieldValue[] {
  return render.flatMap((object) => {
    const body = isHook(object) ? undefined : other(object);
    return (body ? checksumsIn(object) : []).flatMap((field) => {
      const value = textIn(body, field);
      return value !== undefined && value !== field.renders[0] ? { ...field, value } : [];
    });
  });
}

/** The checksums in a workload's pod template. */
export function checksumsIn(object: KubeObject): VaryingField[] {
  const template = ['spec', 'template'];
  return leavesWithPaths(valueAt(object.body, ...template), template)
    .flatMap(({ path, value }): VaryingField[] =>
      typeof value === 'string' ? [{ object, path, renders: [value] }] : [],
    )
    .filter(isChecksum);
}

/**
 * Returns a test of whether an object's checksum in `other` is still valid for the Secrets and ConfigMaps in `render`.
 * A checksum that varies may cover each one with a generated value, the others of their template files, and those that
 * the object names.
 */
export function sameSettingsTest(
  render: Render,
  varying: readonly VaryingField[],
  other: BodyOf,
): (object: KubeObject) => boolean {
  const generating = varying.filter(isData).map(({ object }) => object);
  const keys = new Set(generating.map(({ key }) => key));
  const templates = new Set(generating.flatMap(({ template }) => template ?? []));
  const changed = changedSettings(render, other);
  if (changed.some(({ key, template }) => keys.has(key) || templates.has(template ?? ''))) return () => false;
  return ({ body }) => {
    const text = toJsonText(body);
    return !changed.some(({ name }) => text.includes(JSON.stringify(name)));
  };
}

/** The Secrets and ConfigMaps that have other data in `other`. */
export function changedSettings(render: Render, other: BodyOf): KubeObject[] {
  return render.filter((object) => {
    if (!isConfig(object)) return false;
    const body = other(object);
    if (!body) return !isHook(object);
    const theirs = dataOf(object, body);
    return (
      [...dataOf(object)].some(([key, value]) => !isSameSetting(theirs.get(key), value)) || hasLostKey(object, body)
    );
  });
}

/** Helm 3 drops the blank lines at the end of a template, and Helm 4 keeps them. */
function isSameSetting(one: string | undefined, other: string): boolean {
  const lines = (text: string): string => text.replace(/(?<!\n)\n+$/, '\n');
  return one !== undefined && lines(one) === lines(other);
}

/** A live object may have keys that others have added, so only a manifest shows that one was dropped. */
function hasLostKey(object: KubeObject, other: JsonObject): boolean {
  return textAt(other, 'metadata', 'uid') === undefined && dataOf(object, other).size > dataOf(object).size;
}
