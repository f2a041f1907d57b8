import { isPreexisting } from '../../graph/lifecycle.ts';
import type { EventId } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import { reach } from '../../prove/progress.ts';
import { isUnrendered, type Entry } from '../../revision/entry.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
import { deletionsOf, type PreparedRun } from './prepared-run.ts';
import { isOurs, type RunGraphInput } from './run-graph.ts';

/** The releases that a run applies, by the event at which their turn comes. */
export function turnsIn({ revision, layout, leftAlone }: PreparedRun): Map<EventId, Entry> {
  const releases = revision.entries.filter(({ object, release }) => release && !leftAlone?.has(object));
  const byObject = new Map(releases.map((entry) => [entry.object, entry]));
  const turns = new Map<EventId, Entry>();
  for (const [id, event] of releases.length > 0 ? layout.plan.events.entries() : []) {
    const name = event.step === 'barrier' && event.name;
    const entry = typeof name === 'object' && name.code === 'start' && byObject.get(name.owner);
    if (entry) turns.set(id, entry);
  }
  return turns;
}

/** The releases whose turn comes only after the run has written something else, or waited for it. */
export function lateReleases(prepared: PreparedRun): Entry[] {
  const { revision, states, layout, found, leftAlone } = prepared;
  const turns = turnsIn(prepared);
  if (turns.size === 0) return [];
  const isOpen = ({ object, virtual }: Entry, index: number): boolean =>
    !virtual && !leftAlone?.has(object) && (!states[index]!.ready || (!states[index]!.runs && !found.get(object.key)));
  const open = new Set<KubeObject>(revision.entries.filter(isOpen).map(({ object }) => object));
  const writes = layout.plan.lifecycles.filter((lifecycle) => !isPreexisting(lifecycle) && open.has(lifecycle.object));
  // What a release brings is unknown until it is rendered.
  const unrendered = [...turns].flatMap(([event, entry]) => (isUnrendered(entry) ? event : []));
  const early = reach(layout.network, new Set([...writes.map(({ applied }) => applied), ...unrendered]));
  return [...turns].flatMap(([event, entry]) => (early.has(event) || early.isDue(event) ? [] : entry));
}

/** A chart that fails is given until its turn, unless nothing can change before then. */
export function unrenderedProblems(prepared: PreparedRun, failures?: ReadonlyMap<string, Problem>): Problem[] {
  if (!failures?.size || prepared.isMidRun) return [];
  const late = new Set(lateReleases(prepared).map(({ object }) => object.key));
  return [...failures].flatMap(([key, problem]) => (late.has(key) ? [] : problem));
}

/** The tombstones that are not this run's to delete. The next run that may looks at them again. */
export function outOfReach(
  { id, contents, found }: RunGraphInput & { readonly found: LiveObjects },
  leftAlone: ReadonlySet<KubeObject>,
  approved: PreparedRun | undefined,
): Map<KubeObject, string> {
  const planned = approved && new Set(deletionsOf(approved).map(({ key }) => key));
  const kept = new Map<KubeObject, string>();
  for (const { object, tombstone, virtual } of contents.entries) {
    if (!tombstone || virtual || !isOurs(found, object, id)) continue;
    if (leftAlone.has(object)) kept.set(object, 'its release is not selected');
    else if (planned?.has(object.key) === false) kept.set(object, 'the plan did not delete it; the next apply will');
  }
  return kept;
}
