import { isDeepStrictEqual } from 'node:util';
import { toJsonText } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';

/** Whether two trees differ in nothing but the lines of their objects. */
export function isSameTree(one: Stack, other: Stack): boolean {
  return (
    areAlike(one.objects, other.objects, isSameObject) &&
    areAlike(one.children, other.children, isSameTree) &&
    isDeepStrictEqual(settingsOf(one), settingsOf(other))
  );
}

/** Returns a text that two trees share only if `isSameTree` holds of them. */
export function textOfTree(stack: Stack): string {
  const objects = stack.objects.map((one) => [FIELDS.map((field) => one[field]), one.origin.file, one.body]);
  return `[${toJsonText([settingsOf(stack), objects])},[${stack.children.map(textOfTree).join()}]]`;
}

function settingsOf(stack: Stack): object {
  return { ...stack, objects: 0, children: 0, owner: stack.owner?.key };
}

/** An object's other fields follow from these and its body. */
const FIELDS = ['key', 'home', 'template', 'step'] as const;

function isSameObject(one: KubeObject, other: KubeObject): boolean {
  return (
    FIELDS.every((field) => one[field] === other[field]) &&
    one.origin.file === other.origin.file &&
    (one.body === other.body || toJsonText(one.body) === toJsonText(other.body))
  );
}

function areAlike<T>(one: readonly T[], other: readonly T[], isSame: (a: T, b: T) => boolean): boolean {
  return one.length === other.length && one.every((item, index) => isSame(item, other[index]!));
}
