import { needsAtRisk } from '../../graph/bystanders.ts';
import { CRD } from '../../kube/crd.ts';
import { awaitReopening } from '../../model/graph.ts';
import type { PhaseAnalysis } from './analysis.ts';
import { symptomOf, type Symptom } from './symptoms.ts';

/**
 * Tideway orders only its own objects, so it cannot keep an operator for a bystander. It does not empty a Namespace or
 * a CRD of them either. One is safe only if its owner is in the input and waits for it, or a hook sees to it.
 */
export function strandedUnderTideway(analysis: PhaseAnalysis): Symptom[] {
  const { plan } = analysis;
  const safe = new Set(
    plan.input.knowledge.containments
      .filter(({ container }) => ![CRD, 'Namespace'].includes(container.type) && plan.existing(container)?.removal)
      .flatMap(({ members }) => members),
  );
  for (const { target } of plan.input.phase === 'teardown' ? plan.input.knowledge.effects : []) safe.add(target);
  return needsAtRisk(plan).flatMap(({ subject, targets, reason }) => {
    const [closedBy] = targets.flatMap((target) => plan.existing(target)?.removal?.deleting ?? []);
    if (safe.has(subject) || closedBy === undefined) return [];
    const window = { event: plan.existing(subject)!.removal!.gone, closedBy, unless: [], reason };
    return symptomOf(analysis, { kind: 'race', waits: [{ gate: awaitReopening(window) }] }) ?? [];
  });
}
