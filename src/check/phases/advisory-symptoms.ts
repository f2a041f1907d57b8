import { groupBy } from '../../model/collections.ts';
import type { EventId, Wait } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Analysis } from './analysis.ts';
import type { Symptom } from './symptoms.ts';

/**
 * Argo CD notices a refused write only when the rest of its wave has settled. If an object of that wave cannot become
 * Healthy without the write, the retry never comes. That takes an unlucky moment, so it stays advice.
 */
export function withBlockedRetries({ plan, graph }: Analysis, symptoms: Symptom[]): Symptom[] {
  if (plan.awaitedBeforeRetry.size === 0 || !symptoms.some(({ kind }) => kind === 'retry')) return symptoms;
  const needs = graph.gates.filter(({ reason, count, on }) => reason.kind === 'need' && count === on.length);
  const waitsOn = groupBy(
    needs.flatMap((gate) => gate.on.map((on): Wait => ({ gate, on }))),
    ({ on }) => graph.events[on!]!.object,
  );
  const blockerOf = (write: EventId, object: KubeObject): Wait | undefined =>
    waitsOn.get(object)?.find(({ gate }) => {
      const { step, object: sibling } = graph.events[gate.event]!;
      return (step === 'ready' || step === 'admitted') && plan.awaitedBeforeRetry.get(write)?.has(sibling);
    });

  return symptoms.map((symptom) => {
    const { kind, fault, needer } = symptom;
    const blocker = kind === 'retry' && blockerOf(fault.waits[0]!.gate.event, needer);
    return blocker ? { ...symptom, kind: 'unproven', code: 'retry-blocked', blocker } : symptom;
  });
}
