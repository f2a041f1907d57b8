import type { PartialHealth } from '../../graph/missing-objects.ts';
import type { Plan, PlanInput } from '../../graph/plan.ts';
import type { Code } from '../../model/finding-codes.ts';
import type { EventId, Gate, Phase, Reason, Wait } from '../../model/graph.ts';
import type { Note } from '../../model/need.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import type { Settings } from '../../model/settings.ts';
import type { Declaration, DeployerName, Stack } from '../../model/stack.ts';
import type { GateIndex } from '../../prove/gate-index.ts';
import type { AnnotationRule } from './annotation-rule.ts';
import type { Edit } from './edit.ts';

/** Everything that Tideway knows about one deployment tool. */
export interface Deployer {
  readonly name: DeployerName;
  readonly title: string;
  /** What the tool calls an object that it no longer waits for. */
  readonly readyWord: string;
  /** Tests that tell, without `--as`, that the input is meant for this tool. */
  readonly detect: Partial<Record<Evidence, (manifests: readonly Manifest[], isChart: boolean) => boolean>>;
  readonly validation: Validation;
  readonly order: StackOrder | TreeOrder;
  /** Returns the edit that protects an object from a teardown, if the tool has one. */
  readonly keep: (object: KubeObject) => Edit | undefined;
  /** Whether an update avoids patching an ordinary object, so that a changed immutable field does no harm. */
  readonly avoidsPatch: (object: KubeObject, owner: KubeObject | undefined) => boolean;
  readonly recreateAnnotation: string | undefined;
  readonly remedies: DeployerRemedies;
  /** Only for a tool whose order depends on a setting that the input may not show. */
  readonly unknownSettings?: UnknownSettings;
}

/**
 * The kinds of evidence for a deployer, strongest first: an Application or a Kustomization, a chart, annotations that
 * only one tool's users write, and annotations that charts often carry for several tools.
 */
export const EVIDENCE = ['owner', 'chart', 'exclusive', 'annotation'] as const;
type Evidence = (typeof EVIDENCE)[number];

export function hasAnnotationPrefix(manifests: readonly Manifest[], prefix: string): boolean {
  return manifests.some(({ annotations }) => Object.keys(annotations).some((key) => key.startsWith(prefix)));
}

interface Validation {
  readonly annotations: readonly AnnotationRule[];
  /** Whether the tool refuses the whole input for one that it cannot read. If not, `check` warns. */
  readonly refusesBadAnnotations: boolean;
  /** Whether the tool refuses two manifests of one object. If not, `check` warns. */
  readonly refusesDuplicates: boolean;
  readonly problems?: (object: KubeObject) => Problem[];
}

/** The events that make the owner of a stack ready. */
export interface OwnerReadiness {
  readonly events: readonly EventId[];
  readonly reason: Reason;
  /** Set if the owner can also be ready while some objects are missing. */
  readonly partial?: PartialHealth;
}

/** The order that a tool imposes on one stack. Each child stack follows its own deployer. */
export interface StackOrder {
  apply(plan: Plan, stack: Stack, start: EventId): OwnerReadiness | undefined;
  /** Says why a finished install does not leave the object on the cluster. By default it leaves them all. */
  absenceOf?(object: KubeObject, stack: Stack): string | undefined;
  /** Adds a teardown to the plan, and returns the event after which the stack's owner may go. */
  delete(plan: Plan, stack: Stack, start: EventId): EventId;
  /** Set if the tool sends the objects of one step in turn without waiting, so that only the steps are an order. */
  readonly ordersStepsOnly?: boolean;
  /** Set if a child stack changes only when this tool gets to it, in an update too. */
  readonly startsChildren?: boolean;
  /** Whether the object can wait for objects of other stacks. */
  readonly ordersAcrossStacks?: (object: KubeObject) => boolean;
  /** Only for a tool whose objects can change their stack or their role. */
  readonly ownership?: Ownership;
}

/** How a tool tells its own objects, which decides what becomes of one that changes owner or role. */
export interface Ownership {
  roleOf(object: KubeObject): 'ordinary' | 'hook' | 'crds/';
  /** Whether the object is a hook that each update runs. */
  runsOnUpdate(object: KubeObject): boolean;
  /** Whether the former owner leaves the object alone once the new one has written it. */
  spares(from: Declaration, to: Declaration): boolean;
  /** Whether the stack applies an object again when someone else has deleted it. */
  restores(stack: Stack): boolean;
  /** The rule by which the tool deletes an object that has moved, as a sentence. */
  readonly deletes: string;
  /** Returns the annotation, with its value, that keeps the former owner from deleting the object. */
  protection(from: Declaration): string | undefined;
  /** For a tool that can refuse an object which is not its own: says how the stack can take over those named. */
  adoption?(names: string, stack: Stack): string;
}

/** The order of a tool that deploys the child stacks too, and chooses its order from the needs. */
export interface TreeOrder {
  planTree(root: Stack, input: PlanInput, options: TreeOptions): TidewayPlan;
}

/** One way in which a tool may be configured. */
export interface SettingsVariant {
  readonly settings: Settings;
  /** Whether Argo CD waits for child Applications. Absent if the input says so, or if it makes no difference. */
  readonly applicationHealth?: boolean;
}

interface UnknownSettings {
  /** Returns the variants to check, or none if the given settings suffice. */
  variants(root: Stack, phase: Phase, settings: Settings): SettingsVariant[];
  notes(root: Stack, settings: Settings): Note[];
}

export type Operation = 'install' | 'upgrade' | 'rollback' | 'delete';

export interface TreeOptions {
  readonly operation: Operation;
  /** `needs` ignores wave and group numbers. */
  readonly order: 'declared' | 'needs';
  /** The objects that are due for deletion but are kept, each with the reason. */
  readonly kept: ReadonlyMap<KubeObject, string>;
  /** Whether an object is on the cluster. By default, everything that a finished install leaves is. */
  readonly isPresent?: (object: KubeObject) => boolean;
  /** With `false`, only hooks are waited for, so what another object needs in order to become ready holds nothing up. */
  readonly wait?: boolean;
  /** Whether the run leaves a hook out. */
  readonly skipsHook?: (hook: KubeObject) => boolean;
  /** The operations of the Helm releases among the child stacks, by owner. One that is adopted runs no hook. */
  readonly releases?: ReadonlyMap<KubeObject, Operation | 'adopt'>;
}

export interface TidewayPlan {
  readonly plan: Plan;
  /** Every window has been replaced by a gate, so any schedule of these gates finishes. */
  readonly network: GateIndex;
  /** The cycles in which an object waits for what another has. No order avoids them, and a run goes ahead. */
  readonly blocked: readonly (readonly Wait[])[];
  readonly deadlocks: readonly (readonly Wait[])[];
  /** The cycles in which a need overrode the reversed install order of a teardown. */
  readonly overruled: readonly { readonly gate: Gate; readonly loop: readonly Wait[] }[];
}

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
  /** The revision that the input is compared with. */
  readonly before?: Stack;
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
  readonly preDelete: string;
  readonly postDelete: string;
  /** The delete policy, and two of its values. */
  readonly policy: string;
  readonly onSuccess: string;
  readonly beforeCreation: string;
  /** Whether the numbers order delete hooks too. */
  readonly ordersDeleteHooks: boolean;
  /** Whether a hook is the only way to send an ordinary object later. */
  readonly delaysByHook: boolean;
}

/** Returns the webhook configuration or the APIService that blocks the object, if one does. */
export function unavailableGuardOf({ code, reason }: RemedyInput): KubeObject | undefined {
  return code === 'webhook-unavailable' || code === 'apiservice-unavailable' ? reason.objects?.[1] : undefined;
}
