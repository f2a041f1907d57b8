import { isPreexisting } from '../../graph/lifecycle.ts';
import { groupBy } from '../../model/collections.ts';
import type { EventId, Wait } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { makesPods } from '../../model/workload.ts';
import { reach } from '../../prove/progress.ts';
import { prove } from '../../prove/prove.ts';
import type { PhaseAnalysis } from './analysis.ts';
import { isFault, symptomOf, type Symptom } from './symptoms.ts';

/**
 * Argo CD notices a refused write only when the rest of its wave has settled. If an object of that wave cannot become
 * Healthy without the write, the retry never comes. That needs unlucky timing, so it is only advice.
 */
export function withBlockedRetries({ plan, graph }: PhaseAnalysis, symptoms: Symptom[]): Symptom[] {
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

/** Warns of workloads that may never start, where the deployer finishes because it does not wait for them. */
export function unawaitedSymptoms(analysis: PhaseAnalysis, symptoms: readonly Symptom[]): Symptom[] {
  const { plan, graph, network, phase } = analysis;
  // After a fault these would only be its consequences. Tideway, whose graph is its plan, waits for every workload.
  if (phase === 'teardown' || symptoms.some(isFault) || graph === plan) return [];
  const mayStick =
    graph.windows.some(({ event }) => graph.events[event]!.step === 'admitted') ||
    reach(network).schedule.length < network.size;
  if (!mayStick) return [];

  const started = plan.lifecycles.flatMap((life) =>
    makesPods(life.object.type) && !isPreexisting(life) ? (life.ready ?? life.admitted ?? []) : [],
  );
  return prove({ ...graph, goal: [...graph.goal, ...started] })
    .faults.filter(isFault)
    .flatMap((fault) => symptomOf(analysis, fault) ?? [])
    .map((symptom) => ({ ...symptom, kind: 'unproven', code: 'left-unready' }));
}
