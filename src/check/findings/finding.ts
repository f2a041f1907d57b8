import type { Edit } from '../../deployers/contract/edit.ts';
import type { Code } from '../../model/finding-codes.ts';
import { isImposedByRule, type EventId, type Graph, type Guess, type Phase } from '../../model/graph.ts';
import type { KubeObject, Origin } from '../../model/object.ts';
import type { Link } from '../../prove/describe-waits.ts';
import type { FindingKind } from '../phases/symptoms.ts';

/** One cause, with all the objects that it leaves stuck. */
export interface Finding {
  readonly phase: Phase;
  readonly kind: FindingKind;
  readonly code: Code;
  readonly message: string;
  readonly chain: readonly Link[];
  /** Whether the last link leads back to the first. */
  readonly isLoop: boolean;
  /** Every object that the chain names, and then the others that have the same cause. */
  readonly objects: readonly KubeObject[];
  /** The objects that are stuck, starting with the one in the chain. */
  readonly needers: readonly KubeObject[];
  readonly needed: readonly KubeObject[];
  /** Who needs what, by phase and identity. One cause has the same signatures in every revision. */
  readonly signatures: readonly string[];
  /** The graph that it was found in, and the events of its chain. */
  readonly graph: Graph;
  readonly events: readonly EventId[];
  /** Set if it holds only with Argo CD's health check for Applications on (true), or off (false). */
  readonly applicationHealth?: boolean;
  /** Set if it rests on a guess, which makes it advice. */
  readonly guess?: Guess;
  /** Set if it shows only when the root that bootstraps a whole cluster is deleted. */
  readonly wholeCluster?: true;
  /** What `severity` in tideway.yaml says of it. */
  readonly level?: 'error' | 'warning';
  readonly help?: string;
  /** The edits that `help` gives, if they passed every phase. */
  readonly fix?: readonly Edit[];
  /** Why it does not fail the check. */
  readonly accepted?: { readonly reason: string; readonly origin: Origin };
  /** Set if it stands for the same cause in the install and in the update. JSON lists each. */
  readonly byPhase?: readonly Finding[];
  /** How it compares with the earlier revision, if one was given. */
  readonly change?: 'new' | 'unchanged' | 'fixed';
}

/** Whether the finding is neither accepted nor fixed. */
export function isOpen(finding: Finding): boolean {
  return !finding.accepted && finding.change !== 'fixed';
}

/** Returns the line to annotate. It is in the manifests, even if the first link comes from a rule. */
export function originOfFinding({ chain: [first], objects }: Finding): Origin | undefined {
  const { origin } = first?.object ?? objects[0] ?? {};
  return first?.origin && !(isImposedByRule(first) && first.origin.file !== origin?.file) ? first.origin : origin;
}
