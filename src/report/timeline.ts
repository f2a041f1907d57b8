import type { View } from '../engine/run.ts';
import { stands, START } from '../graph/lifecycle.ts';
import type { EventId, Gate, Phase } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';

/** One life of an object. Times are milliseconds from the start of the phase, and absent for what did not happen. */
export interface Span {
  readonly object: KubeObject;
  readonly hook?: string;
  /** It only stands for other objects, as an Application that is followed does. */
  readonly isVirtual: boolean;
  readonly applied?: number;
  readonly ready?: number;
  readonly deleting?: number;
  readonly gone?: number;
  readonly isCritical: boolean;
}

/** An event on the critical path, with the gate that was the last to open for it. */
export interface Stride {
  readonly event: EventId;
  readonly at: number;
  readonly gate?: Gate;
}

export interface Timeline {
  readonly phase: Phase;
  readonly duration: number;
  readonly spans: readonly Span[];
  /** The events that set the duration, from first to last. */
  readonly criticalPath: readonly Stride[];
}

export function timelineOf({ prepared, walk }: Pick<View, 'prepared' | 'walk'>): Timeline {
  const { plan } = prepared.layout;
  const timeOf = (event: EventId | undefined): number | undefined =>
    event === undefined || event === START || !walk.progress.has(event)
      ? undefined
      : walk.times[event]! - walk.times[START]!;
  const criticalPath = criticalPathOf(walk).map((stride) => ({ ...stride, at: timeOf(stride.event) ?? 0 }));
  const critical = new Set<EventId | undefined>(criticalPath.map(({ event }) => event));
  critical.delete(START);
  const longGone = new Set(
    prepared.revision.entries.filter((_, at) => prepared.states[at]!.deleted).map(({ object }) => object),
  );
  const virtual = new Set(prepared.revision.entries.filter((entry) => entry.virtual).map(({ object }) => object));
  const spans = plan.lives
    .filter((life) => !stands(life) || (life.removal && !longGone.has(life.object)))
    .map(({ object, hook, applied, ready, removal }) => ({
      object,
      hook,
      isVirtual: virtual.has(object),
      applied: timeOf(applied),
      ready: timeOf(ready),
      deleting: timeOf(removal?.deleting),
      gone: timeOf(removal?.gone),
      isCritical: [applied, ready, removal?.deleting, removal?.gone].some((event) => critical.has(event)),
    }));
  return { phase: plan.scene.phase, duration: criticalPath.at(-1)?.at ?? 0, spans, criticalPath };
}

function criticalPathOf({ progress }: View['walk']): Omit<Stride, 'at'>[] {
  const turns = new Map(progress.schedule.map((event, turn) => [event, turn]));
  const openerOf = ({ on, count }: Gate): number =>
    on.flatMap((input) => turns.get(input) ?? []).sort((a, b) => a - b)[count - 1] ?? -1;
  const path: Omit<Stride, 'at'>[] = [];
  for (let event = progress.schedule.at(-1); event !== undefined;) {
    const openings = progress.network.gatesOf(event).map((gate) => ({ gate, turn: openerOf(gate) }));
    const last = openings.reduce((a, b) => (b.turn > a.turn ? b : a), openings[0]!) as (typeof openings)[0] | undefined;
    path.push({ event, gate: last?.gate });
    event = progress.schedule[last?.turn ?? -1];
  }
  return path.reverse();
}
