import { stands } from '../graph/lifecycle.ts';
import { makesPods } from '../model/workload.ts';
import { reach } from '../prove/progress.ts';
import { prove } from '../prove/prove.ts';
import { isFault } from './findings/finding.ts';
import type { Analysis } from './phases/analysis.ts';
import { symptomOf, type Symptom } from './phases/symptoms.ts';

/** Advice on the workloads that can stick, where the deployer finishes all the same because it does not wait for them. */
export function unawaitedSymptoms(analysis: Analysis, symptoms: readonly Symptom[]): Symptom[] {
  const { plan, graph, network, phase } = analysis;
  // Once something is stuck, so is much that follows it. Tideway's own deployer, whose graph is its plan, waits for all.
  if (phase === 'teardown' || symptoms.some(isFault) || graph === plan) return [];
  const mayStick =
    graph.windows.some(({ event }) => graph.events[event]!.step === 'admitted') ||
    reach(network).schedule.length < network.size;
  if (!mayStick) return [];

  const started = plan.lives.flatMap((life) =>
    makesPods(life.object.type) && !stands(life) ? (life.ready ?? life.admitted ?? []) : [],
  );
  return prove({ ...graph, goal: [...graph.goal, ...started] })
    .faults.filter(isFault)
    .flatMap((fault) => symptomOf(analysis, fault) ?? [])
    .map((symptom) => ({ ...symptom, kind: 'unproven', code: 'left-unready' }));
}
