import { ALL_DEPLOYERS, treeOrderOf } from '../../deployers/index.ts';
import { isPreexisting } from '../../graph/lifecycle.ts';
import { cached, groupBy } from '../../model/collections.ts';
import { type EventId, type Phase, type Wait } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import { objectsIn, type Stack } from '../../model/stack.ts';
import { makesPods } from '../../model/workload.ts';
import { reach } from '../../prove/progress.ts';
import { prove } from '../../prove/prove.ts';
import type { OrderMode } from '../../revision/revision.ts';
import { isSameTree } from './same-tree.ts';
import { isRunning, runningTree } from './running-tree.ts';
import { strandedUnderTideway } from './stranded.ts';
import { analyse, checkedTreeOf, type CheckedTree, type PhaseAnalysis, type CheckedTreeOptions } from './analysis.ts';
import { withDroppedContent, withPrunedNeeds } from './lost-needs.ts';
import { lostObjects } from './lost-objects.ts';
import { isFault, symptomOf, type Symptom } from './symptoms.ts';

export interface CheckerOptions extends CheckedTreeOptions {
  readonly settings: Settings;
  /** Under Tideway: whether waves and groups count. They do by default. */
  readonly order?: OrderMode;
}

interface PhaseResult {
  readonly analysis: PhaseAnalysis;
  readonly symptoms: readonly Symptom[];
  readonly applicationHealth?: boolean;
}

/** Checks one tree of stacks. Each phase is analysed on first use. */
export class Checker {
  #subject: CheckedTree | undefined;
  #runs = new Map<Phase, PhaseResult[]>();

  constructor(
    readonly root: Stack,
    readonly options: CheckerOptions,
  ) {}

  get subject(): CheckedTree {
    return (this.#subject ??= checkedTreeOf(this.root, this.options));
  }

  /** Returns the checker of `before`. If the change has left the tree as it was, the two share their analyses. */
  ofEarlierRevision(): Checker | undefined {
    const { before, snapshot } = this.options;
    if (!before) return undefined;
    // With a snapshot, the needs depend on whether an earlier revision is known.
    const isUntouched = !snapshot && isSameTree(before, this.root);
    const earlier = new Checker(isUntouched ? this.root : before, { ...this.options, before: undefined });
    if (isUntouched) [earlier.#subject, earlier.#runs] = [this.subject, this.#runs];
    return earlier;
  }

  get phases(): Phase[] {
    const { before, snapshot } = this.options;
    const isUpdated = before ?? (snapshot && objectsIn([this.root]).some((object) => snapshot.has(object)));
    return isUpdated ? ['install', 'update', 'teardown'] : ['install', 'teardown'];
  }

  resultsOf(phase: Phase): readonly PhaseResult[] {
    return cached(this.#runs, phase, () => {
      const { before, rules, snapshot } = this.options;
      const former = (): Stack => (snapshot ? runningTree(snapshot, this.root, before) : (before ?? this.root));
      const subject = phase === 'update' ? checkedTreeOf(this.root, this.options, former()) : this.subject;
      // What an uninstall has left can refuse a change, but the deployer's order is then that of an install.
      const isReinstall = phase === 'update' && !before && snapshot !== undefined && !isRunning(snapshot, this.root);
      const given = this.options.settings;
      const variants = ALL_DEPLOYERS.flatMap(
        ({ unknownSettings }) => unknownSettings?.variants(this.root, phase, given) ?? [],
      );
      return (variants.length > 0 ? variants : [{ settings: given }]).map(({ settings, applicationHealth }) => {
        const analysis = analyse(subject, phase, settings, this.options.order);
        if (isReinstall) return { analysis, symptoms: [], applicationHealth };
        const found = symptomsIn(analysis);
        const symptoms =
          phase === 'update'
            ? [...lostObjects(analysis), ...withDroppedContent(analysis, withPrunedNeeds(analysis, rules, found))]
            : found;
        return { analysis, symptoms, applicationHealth };
      });
    });
  }

  /** Returns the analysis under the first variant of the settings. */
  analysisOf(phase: Phase): PhaseAnalysis {
    return this.resultsOf(phase)[0]!.analysis;
  }

  symptomsOf(phase: Phase): Symptom[] {
    return this.resultsOf(phase).flatMap(({ symptoms }) => symptoms);
  }
}

function symptomsIn(analysis: PhaseAnalysis): Symptom[] {
  const overruled = analysis.overruled
    .flatMap((waits) => symptomOf(analysis, { kind: 'deadlock', waits }) ?? [])
    .map((symptom): Symptom => ({ ...symptom, kind: 'warning', code: 'order-yielded' }));
  const faulty = analysis.faults.flatMap((fault) => symptomOf(analysis, fault) ?? []);
  const stranded = treeOrderOf(analysis.root) ? strandedUnderTideway(analysis) : [];
  return [...stranded, ...withBlockedRetries(analysis, faulty), ...unawaitedSymptoms(analysis, faulty), ...overruled];
}

/**
 * Argo CD notices a refused write only when the rest of its wave has settled. If an object of that wave cannot become
 * Healthy without the write, the retry never comes. That needs unlucky timing, so it is only advice.
 */
function withBlockedRetries({ plan, graph }: PhaseAnalysis, symptoms: Symptom[]): Symptom[] {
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
function unawaitedSymptoms(analysis: PhaseAnalysis, symptoms: readonly Symptom[]): Symptom[] {
  const { plan, graph, network, phase } = analysis;
  // After a fault these would only be its consequences. Tideway, whose graph is its plan, waits for every workload.
  if (phase === 'teardown' || symptoms.some(isFault) || graph === plan) return [];
  const mayStick =
    graph.windows.some(({ event }) => graph.events[event]!.step === 'admitted') ||
    reach(network).schedule.length < network.size;
  if (!mayStick) return [];

  const started = plan.lifecycles.flatMap((lifecycle) =>
    makesPods(lifecycle.object.type) && !isPreexisting(lifecycle) ? (lifecycle.ready ?? lifecycle.admitted ?? []) : [],
  );
  // A fault that rests on a guess is advice already.
  const guessed = new Set(
    symptoms.filter(({ guess, kind }) => guess && kind === 'unproven').map(({ signature }) => signature),
  );
  return prove({ ...graph, goal: [...graph.goal, ...started] })
    .faults.filter(isFault)
    .flatMap((fault) => symptomOf(analysis, fault) ?? [])
    .filter(({ signature }) => !guessed.has(signature))
    .map((symptom) => ({ ...symptom, kind: 'unproven', code: 'left-unready' }));
}
