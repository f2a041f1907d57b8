import type { KubeObject } from './object.ts';

export interface StackId {
  readonly namespace: string;
  readonly name: string;
}

export const DEPLOYER_NAMES = ['argocd', 'helm', 'flux', 'kapp', 'eno', 'kubectl', 'tideway'] as const;
export type DeployerName = (typeof DEPLOYER_NAMES)[number];

export interface Stack {
  readonly name: string;
  readonly deployer: DeployerName;
  /** Where objects that name no namespace go. */
  readonly namespace: string;
  readonly objects: readonly KubeObject[];
  /** The Application or Kustomization that declares it. Loose objects have none. */
  readonly owner?: KubeObject;
  readonly children: readonly Stack[];
  /** In an update: the objects that the new revision no longer has, with the stacks that they own. */
  readonly removed?: Stack;
  /** On a root: the names of the releases that another tool installs before it is applied. */
  readonly preinstalled?: readonly string[];
}

export function allStacks(stacks: readonly Stack[]): Stack[] {
  const all = [...stacks];
  for (const { children, removed } of all) {
    for (const child of children) all.push(child);
    if (removed) all.push(removed);
  }
  return all;
}

export function objectsIn(stacks: readonly Stack[]): KubeObject[] {
  return allStacks(stacks).flatMap((stack) => stack.objects);
}

const indexes = new WeakMap<Stack, Map<KubeObject, Stack>>();

export function stacksByObject(root: Stack): ReadonlyMap<KubeObject, Stack> {
  if (!indexes.has(root)) {
    indexes.set(root, new Map(allStacks([root]).flatMap((stack) => stack.objects.map((object) => [object, stack]))));
  }
  return indexes.get(root)!;
}

/** Whether the object is the Namespace that holds the stack's ledger. */
export function isHome({ type, name, cluster }: KubeObject, stack: StackId): boolean {
  return type === 'Namespace' && name === stack.namespace && cluster === undefined;
}
