import { groupBy } from '../../model/collections.ts';
import { isCode, type Code } from '../../model/finding-codes.ts';
import type { EventId, GraphEvent, Guess, Phase, Reason, Wait } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Move } from '../../model/stack.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import type { Fault, FaultKind } from '../../prove/fault.ts';
import type { PhaseAnalysis } from './analysis.ts';
import { contestedIn, guessBehind, manualPruneOf, manualSyncBetween } from './guesses.ts';

/** One object that is stuck because a need is not met. */
export interface Symptom {
  readonly kind: FindingKind;
  readonly code: Code;
  readonly analysis: PhaseAnalysis;
  /** Its waits are rotated to start at a need, if there is one. */
  readonly fault: Fault;
  readonly needer: KubeObject;
  /** Empty if the fault is in the needer alone. */
  readonly needed: readonly KubeObject[];
  readonly signature: string;
  readonly blocker?: Wait;
  readonly guess?: Guess;
  readonly loss?: Loss;
}

/** The deletion of an object that both revisions declare. */
export interface Loss {
  readonly code: 'data-loss' | 'lost-in-move';
  readonly move: Move;
  /** Set if it is deleted for its new role, and not by a former owner. */
  readonly isByRole?: boolean;
  readonly deleting: EventId;
  /** Set if the harm depends on the order of these two: the new owner's write, and the former owner's deletion. */
  readonly rival?: { readonly write: EventId; readonly deleting: EventId };
  readonly guess?: Guess;
}

/** The symptoms of one finding, the clearest first. */
export type SymptomGroup = readonly [Symptom, ...Symptom[]];

export function groupSymptoms(symptoms: readonly Symptom[]): SymptomGroup[] {
  const stuck = (kind: FindingKind): Set<KubeObject> =>
    new Set(symptoms.filter((symptom) => symptom.kind === kind).map(({ needer }) => needer));
  const [dead, racing] = [stuck('deadlock'), stuck('race')];
  // A deadlock hides an object's races, and a race hides its advice.
  const relevant = symptoms.filter(
    (one) =>
      one.kind === 'deadlock' || one.loss || (!dead.has(one.needer) && (isFault(one) || !racing.has(one.needer))),
  );
  return [...groupBy(relevant, ({ kind, code, guess }) => `${kind} ${code} ${!guess}`).values()].flatMap(connected);
}

export function symptomOf(analysis: PhaseAnalysis, found: Fault): Symptom | undefined {
  const { events } = analysis.graph;
  const waits = rotateToNeed(found.waits);
  const fault = { ...found, waits };
  const first = waits[0]!;
  const { window } = first.gate;
  const reason = reasonOf(first);
  const stuck = events[window?.event ?? first.gate.event]!;
  const needer =
    reason.objects?.[0] ?? stuck.object ?? waits.map(({ gate }) => events[gate.event]!.object).find(Boolean);
  if (!needer) return undefined;

  // In a chain of needs, the order holds back the last target.
  const end = waits.findIndex((wait) => reasonOf(wait).kind === 'order');
  const chain = reason.contested ? [] : waits.slice(0, Math.max(end, 1));
  const last = chain.findLast((wait) => reasonOf(wait).kind === 'need') ?? first;
  const other = window?.closedBy ?? last.on;
  const direct = other === undefined ? undefined : events[other]!.object;
  const needed = direct ? [direct] : (reason.objects?.slice(1) ?? []);
  const signature = signatureOf(analysis.phase, needer, needed[0]);
  const isOfTiming = fault.kind !== 'deadlock' && analysis.phase !== 'teardown';
  const guess =
    guessBehind(fault) ??
    (reason.contested && manualPruneOf(analysis.root, analysis.plan, needed[0])) ??
    (isOfTiming ? manualSyncBetween(analysis.root, needer, needed) : undefined);
  const isByChance = fault.kind === 'deadlock' && contestedIn(fault)?.dependsOn !== undefined;
  const kind = guess && isFault(fault) ? 'unproven' : isByChance ? 'race' : fault.kind;
  return { kind, code: codeOf(fault, reason, stuck), analysis, fault, needer, needed, signature, guess };
}

/** Says who needs what, independently of files and order. Baselines store these strings. */
export function signatureOf(phase: Phase, needer: KubeObject, needed: KubeObject | undefined): string {
  return `${phase}: ${referenceTo(needer)}${needed ? ` needs ${referenceTo(needed)}` : ''}`;
}

/** How a signature names an object. */
export function referenceTo({ cluster, type, namespace, name }: KubeObject): string {
  return `${[type, namespace, name].filter(Boolean).join('/')}${cluster ? ` on ${cluster}` : ''}`;
}

function rotateToNeed(waits: readonly Wait[]): readonly Wait[] {
  if (waits.length === 1) return waits;
  const kinds = waits.map((wait) => reasonOf(wait).kind);
  const followsOrder = (index: number): boolean =>
    [...kinds.slice(index), ...kinds.slice(0, index)].findLast((kind) => kind !== 'step') === 'order';
  const start =
    [
      waits.findIndex((wait) => wait.gate.window),
      waits.findIndex((wait) => reasonOf(wait).contested),
      kinds.findIndex((kind, index) => kind === 'need' && followsOrder(index)),
      kinds.indexOf('need'),
      waits.findIndex((wait) => reasonOf(wait).imposedBy === 'author'),
    ].find((index) => index >= 0) ?? 0;
  return [...waits.slice(start), ...waits.slice(0, start)];
}

function codeOf({ kind, waits: [first] }: Fault, reason: Reason, stuck: GraphEvent): Code {
  if (kind === 'retry') return 'needs-retry';
  if (isCode(reason.code)) return reason.code;
  if (first!.gate.window) return stuck.step === 'gone' ? 'finalizer-stranded' : 'deleted-too-early';
  if (kind !== 'deadlock') return 'early-write';
  if (first!.on === undefined) return 'never-ready';
  return reason.kind === 'need' ? 'wait-cycle' : 'order-cycle';
}

/** Groups the symptoms that share the object that is stuck, or the one that it needs. */
function connected(symptoms: readonly Symptom[]): SymptomGroup[] {
  const targetOf = ({ needer, needed }: Symptom): KubeObject => needed[0] ?? needer;
  const byNeeder = groupBy(symptoms, ({ needer }) => needer);
  const byTarget = groupBy(symptoms, targetOf);
  const take = (index: Map<KubeObject, Symptom[]>, object: KubeObject): Symptom[] => {
    const found = index.get(object) ?? [];
    index.delete(object);
    return found;
  };
  return symptoms.flatMap((first) => {
    if (!byNeeder.has(first.needer)) return [];
    const group = new Set([first]);
    for (const symptom of group) {
      for (const next of [...take(byNeeder, symptom.needer), ...take(byTarget, targetOf(symptom))]) group.add(next);
    }
    const [clearest = first, ...others] = [...group].sort((a, b) => clarityRank(a) - clarityRank(b));
    return [[clearest, ...others] as const];
  });
}

const STEPS = ['barrier', 'applied', 'admitted', 'current', 'ready', 'deleting', 'gone'];

/** Lower is clearer: workloads before accounts before roles, then short chains, then early steps. */
function clarityRank({ analysis, fault: { waits }, needed: [target] }: Symptom): number {
  const rank = target?.group === 'rbac.authorization.k8s.io' ? 2 : target?.type === 'ServiceAccount' ? 1 : 0;
  const length = waits.filter((wait) => reasonOf(wait).kind !== 'step').length;
  const { gate } = waits[0]!;
  return rank * 1e7 + length * 10 + STEPS.indexOf(analysis.graph.events[gate.window?.event ?? gate.event]!.step);
}

/** Only `deadlock` and `race` affect the verdict. */
export type FindingKind = FaultKind | 'warning';

export function isFault({ kind }: { readonly kind: FindingKind }): boolean {
  return kind === 'deadlock' || kind === 'race';
}

export function severityOf(kind: FindingKind): number {
  return ['warning', 'retry', 'unproven', 'race', 'deadlock'].indexOf(kind);
}
