import { finalizersOf } from '../../kube/finalizers.ts';
import { fullNameOf, identityOf, typeOf, type Identity } from '../../model/object.ts';
import type { ExistingObject } from '../live/observed-object.ts';

/** `safe` loses nothing, `disruptive` interrupts something or lifts a check, and `destructive` cannot be undone. */
export const RISKS = ['safe', 'disruptive', 'destructive'] as const;

export interface Repair {
  readonly risk: (typeof RISKS)[number];
  readonly text: string;
  /** Arguments for kubectl, unquoted. */
  readonly kubectl?: readonly string[];
  /** The object that the command reads or deletes. */
  readonly about?: Identity;
  /** Says what is left behind when the repair skips a clean-up. */
  readonly leaves?: string;
}

/** Names an object for kubectl. It uses the form `type/name`, so that no name can be taken for a flag. */
export function kubectlTarget(object: Identity): string[] {
  return [`${typeOf(object).toLowerCase()}/${object.name}`, ...(object.namespace ? ['-n', object.namespace] : [])];
}

export function safeRepair(text: string, ...kubectl: string[]): Repair {
  return { risk: 'safe', text, kubectl: kubectl.length > 0 ? kubectl : undefined };
}

export function inspect(object: Identity, text = `Read the status and Events of ${fullNameOf(object)}.`): Repair {
  return { ...safeRepair(text, 'describe', ...kubectlTarget(object)), about: identityOf(object) };
}

export function deletion(object: Identity, text: string, leaves?: string, ...flags: string[]): Repair {
  return {
    risk: 'destructive',
    text,
    kubectl: ['delete', ...kubectlTarget(object), ...flags],
    leaves,
    about: identityOf(object),
  };
}

export function readLog(object: Identity, ...flags: string[]): Repair {
  const kubectl = ['logs', ...kubectlTarget(object), ...flags];
  return { risk: 'safe', text: `Read the log of ${fullNameOf(object)}.`, kubectl, about: identityOf(object) };
}

export function mergePatch(object: Identity, patch: unknown): string[] {
  return ['patch', ...kubectlTarget(object), '--type=merge', '-p', JSON.stringify(patch)];
}

export function jsonPatch(object: Identity, operations: readonly unknown[]): string[] {
  return ['patch', ...kubectlTarget(object), '--type=json', '-p', JSON.stringify(operations)];
}

/** The patch removes that finalizer alone, and fails if the list has changed since it was read. */
export function removeFinalizer(object: ExistingObject, finalizer: string, leaves: string): Repair {
  const path = `/metadata/finalizers/${finalizersOf(object.live).indexOf(finalizer)}`;
  return {
    risk: 'destructive',
    text: `As a last resort, remove the finalizer ${finalizer} from ${fullNameOf(object)}.`,
    kubectl: jsonPatch(object, [
      { op: 'test', path, value: finalizer },
      { op: 'remove', path },
    ]),
    leaves,
  };
}
