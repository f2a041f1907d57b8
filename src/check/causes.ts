import { distinct, groupBy } from '../model/collections.ts';
import type { Reason } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import { reasonOf } from '../prove/chain.ts';
import type { Fault } from '../prove/fault.ts';
import type { Wait } from '../prove/knots.ts';
import type { Analysis } from './analysis.ts';
import { isCode, type Code } from './codes.ts';
import { isFault, type FindingKind } from './finding.ts';

/** One object that is stuck for want of another. */
export interface Symptom {
  readonly kind: FindingKind;
  readonly code: Code;
  readonly fault: Fault;
  /** The wait at which the fault is best taken hold of. */
  readonly crux: Wait;
  readonly needer: KubeObject;
  readonly needed: readonly KubeObject[];
  readonly signature: string;
}

/** The symptoms that one edit would cure, the plainest first. */
export type Cause = readonly [Symptom, ...Symptom[]];

export function causesIn(analysis: Analysis): Cause[] {
  const symptoms = symptomsIn(analysis);
  const stuck = (kind: FindingKind): Set<KubeObject> =>
    new Set(symptoms.filter((symptom) => symptom.kind === kind).map(({ needer }) => needer));
  const [dead, racing] = [stuck('deadlock'), stuck('race')];
  // What may go wrong with an object is beside the point while something is sure to.
  const telling = symptoms.filter(
    (one) => one.kind === 'deadlock' || (!dead.has(one.needer) && (isFault(one) || !racing.has(one.needer))),
  );
  return [...groupBy(telling, ({ kind, code }) => `${kind} ${code}`).values()].flatMap(connected);
}

export function symptomsIn(analysis: Analysis): Symptom[] {
  const overruled = analysis.overruled.flatMap((waits) =>
    symptomOf(analysis, { kind: 'deadlock', waits }).map((symptom): Symptom => ({
      ...symptom,
      kind: 'warning',
      code: 'order-yielded',
    })),
  );
  return [...analysis.faults.flatMap((fault) => symptomOf(analysis, fault)), ...overruled];
}

function symptomOf({ graph: { events }, phase }: Analysis, fault: Fault): Symptom[] {
  const { waits, kind } = fault;
  const crux =
    waits.find((wait) => wait.gate.window) ??
    waits.find((wait) => reasonOf(wait).kind === 'need') ??
    waits.find((wait) => reasonOf(wait).imposedBy === 'author') ??
    waits[0]!;
  const { gate, on } = crux;
  const { window } = gate;
  const reason = reasonOf(crux);
  const onLoop = waits.flatMap((wait) => events[wait.gate.event]!.object ?? []);
  const needer = reason.objects?.[0] ?? events[window?.event ?? gate.event]!.object ?? onLoop[0];
  if (!needer) return [];

  const other = window?.closedBy ?? on;
  const named = reason.objects?.slice(1) ?? [];
  const direct = other === undefined ? undefined : events[other]!.object;
  const needed = direct ? [direct] : named.length > 0 ? named : onLoop.filter((one) => one !== needer).slice(0, 1);
  const code = codeOf(fault, crux, reason, window && events[window.event]!.step);
  const signature = `${phase} ${needer.key} ${needed[0]?.key ?? ''}`;
  return [{ kind, code, fault, crux, needer, needed, signature }];
}

function codeOf({ kind }: Fault, { gate, on }: Wait, reason: Reason, barredStep: string | undefined): Code {
  if (kind === 'retry') return 'needs-retry';
  if (isCode(reason.code)) return reason.code;
  if (gate.window) return barredStep === 'gone' ? 'finalizer-stranded' : 'deleted-too-early';
  if (kind !== 'deadlock') return 'early-write';
  if (on === undefined) return 'never-ready';
  return reason.kind === 'need' ? 'wait-cycle' : 'order-cycle';
}

/** Groups the symptoms that share the object that is stuck, or the one that it needs. */
function connected(symptoms: readonly Symptom[]): Cause[] {
  const byNeeder = groupBy(symptoms, ({ needer }) => needer);
  const byNeeded = groupBy(symptoms, ({ needer, needed }) => needed[0] ?? needer);
  const seen = new Set<Symptom>();
  const take = (index: Map<KubeObject, Symptom[]>, object: KubeObject): Symptom[] => {
    const found = index.get(object) ?? [];
    index.delete(object);
    return found;
  };
  return symptoms.flatMap((first) => {
    if (seen.has(first)) return [];
    const group = new Set([first]);
    for (const symptom of group) {
      seen.add(symptom);
      const { needer, needed } = symptom;
      for (const next of [...take(byNeeder, needer), ...take(byNeeded, needed[0] ?? needer)]) group.add(next);
    }
    return [[...group].sort((a, b) => obscurity(a) - obscurity(b)) as unknown as Cause];
  });
}

/** Shorter is plainer, and a workload or its account says more than one of its roles. */
function obscurity({ fault, needed }: Symptom): number {
  const [target] = needed;
  const rank = target?.group === 'rbac.authorization.k8s.io' ? 2 : target?.type === 'ServiceAccount' ? 1 : 0;
  return rank * 1000 + fault.waits.length;
}

export function signatureOf(cause: Cause): string[] {
  return distinct(cause.map(({ signature }) => signature));
}
