import type { StackId } from '../model/stack.ts';

export const STACK_NAME_RULE = 'Use lower-case letters, digits, dashes and dots.';

export function isStackName(name: string): boolean {
  return name.length <= 253 && name.split('.').every((part) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(part));
}

export function noSuchStack({ name, namespace }: StackId): Error {
  return new Error(`There is no stack ${name} in namespace ${namespace}. \`tideway status -A\` lists all.`);
}
