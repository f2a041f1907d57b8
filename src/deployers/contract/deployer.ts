import type { Plan } from '../../graph/plan.ts';
import type { EventId, Reason } from '../../model/graph.ts';
import type { Stack } from '../../model/stack.ts';

/** What the object that owns a stack reports as its own readiness. */
export interface Health {
  readonly events: readonly EventId[];
  readonly reason: Reason;
}

/** The order that a tool imposes on one stack. */
export interface Deployer {
  /** An install, or an update if the plan is of one. */
  bringUp(plan: Plan, stack: Stack, start: EventId): Health | undefined;
  /** Gives a life to each object that a settled install leaves standing. */
  settle(plan: Plan, stack: Stack): void;
  /** Returns the event after which the stack's owner may go. */
  tearDown(plan: Plan, stack: Stack, start: EventId): EventId;
}

export const DEPLOYER_TITLES = {
  argocd: 'Argo CD',
  helm: 'Helm',
  flux: 'Flux',
  kapp: 'kapp',
  eno: 'Eno',
  kubectl: 'kubectl',
  tideway: 'Tideway',
} as const;
