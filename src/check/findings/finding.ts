import type { Edit } from '../../deployers/contract/edit.ts';
import type { Code } from '../../model/finding-codes.ts';
import type { EventId, Graph, Phase } from '../../model/graph.ts';
import type { KubeObject, Origin } from '../../model/object.ts';
import type { Link } from '../../prove/describe-waits.ts';
import type { FindingKind } from '../phases/symptoms.ts';

/** One cause, with everything that follows from it. */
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
  /** The objects that are stuck, the chain's own first. */
  readonly needers: readonly KubeObject[];
  /** What they need. */
  readonly needed: readonly KubeObject[];
  /** Who needs what, by phase and identity: the same cause gives the same in another revision. */
  readonly signatures: readonly string[];
  /** The graph that it was read off, and the events of its chain there. */
  readonly graph: Graph;
  readonly events: readonly EventId[];
  /** Set if it holds only with Argo CD's health check for Applications on (true), or off (false). */
  readonly applicationHealth?: boolean;
  readonly help?: string;
  /** The edits that `help` gives, if they passed every phase. */
  readonly fix?: readonly Edit[];
  /** Why it does not fail the check. */
  readonly accepted?: { readonly reason: string; readonly origin: Origin };
  /** Against an earlier revision. */
  readonly change?: 'new' | 'unchanged' | 'fixed';
}

/** Whether it stands against the input: neither accepted, nor of an earlier revision. */
export function isOpen(finding: Finding): boolean {
  return !finding.accepted && finding.change !== 'fixed';
}

/** The line to annotate. It is in the manifests, even where the first link is a rule's. */
export function originOfFinding({ chain: [first], objects }: Finding): Origin | undefined {
  const { origin } = first?.object ?? objects[0] ?? {};
  return first?.origin && !(first.imposedBy.startsWith('rule ') && first.origin.file !== origin?.file)
    ? first.origin
    : origin;
}
