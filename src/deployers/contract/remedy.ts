import type { Plan } from '../../graph/plan.ts';
import type { Code } from '../../model/finding-codes.ts';
import type { Phase, Reason, Wait } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import type { Edit } from './edit.ts';

/** The lowest stack that holds two objects, and what represents each there: itself, or the Application above it. */
export interface CommonStack {
  readonly stack: Stack;
  readonly needer: KubeObject;
  readonly needed: KubeObject;
}

/** What a remedy is told about one stuck object. */
export interface RemedyInput {
  readonly plan: Plan;
  readonly phase: Phase;
  readonly code: Code;
  /** The waits that keep it stuck. `reason` and `missesWindow` are of the first. */
  readonly waits: readonly Wait[];
  readonly reason: Reason;
  readonly missesWindow: boolean;
  readonly needer: KubeObject;
  readonly needed: KubeObject;
  readonly stackOf: (object: KubeObject) => Stack;
  readonly common?: CommonStack;
}

/** Proposes edits, or none if it does not apply. `check` tries them on a copy before it suggests them. */
export type ProposeEdits = (input: RemedyInput) => readonly Edit[];

/** The kinds of edit that a deployer may propose. check/fixes/remedies.ts tries them in this order. */
export type RemedyKind = 'setting' | 'renumber' | 'addOrder' | 'split' | 'orphan';

export interface DeployerRemedies extends Partial<Record<RemedyKind, readonly ProposeEdits[]>> {
  /** The numeric annotations with which one object can be moved before or after another. */
  readonly numberings?: readonly Numbering[];
  /** Returns the hook annotations to use in edits of the given objects. */
  readonly hookSyntax?: (objects: readonly KubeObject[]) => HookSyntax;
  /** Whether this version of the tool runs pre-delete hooks. By default it does. */
  readonly runsPreDeleteHooks?: (settings: Settings) => boolean;
  /** Returns a warning about a fix whose safety the manifests cannot show. */
  readonly caution?: (input: RemedyInput, edits: readonly Edit[]) => string | undefined;
}

export interface Numbering {
  readonly annotation: string;
  readonly numberOf: (object: KubeObject) => number;
  /** Set if the one number orders both the install and the teardown. */
  readonly ordersBothPhases?: boolean;
  readonly applies?: (common: CommonStack, phase: Phase) => boolean;
}

/** The annotations and values with which a tool declares hooks. */
export interface HookSyntax {
  readonly hook: string;
  readonly stagesOf: (object: KubeObject) => readonly string[] | undefined;
  readonly numbering: Numbering;
  /** Values of `hook`. */
  readonly afterMain: string;
  readonly preDelete: string;
  readonly postDelete: string;
  /** The delete policy, and two of its values. */
  readonly policy: string;
  readonly onSuccess: string;
  readonly beforeCreation: string;
  /** Whether the numbers order delete hooks too. */
  readonly ordersDeleteHooks: boolean;
  /** Whether an `afterMain` hook is the only way to send an ordinary object later. */
  readonly delaysByHook: boolean;
}

/** Returns the webhook configuration or the APIService that blocks the object, if one does. */
export function unavailableGuardOf({ code, reason }: RemedyInput): KubeObject | undefined {
  return code === 'webhook-unavailable' || code === 'apiservice-unavailable' ? reason.objects?.[1] : undefined;
}
