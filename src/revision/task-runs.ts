import { isArgoHook } from '../deployers/tideway/hook-annotations.ts';
import type { ObjectLifecycle } from '../graph/lifecycle.ts';
import { isCustom } from '../kube/group-kind.ts';
import { toJsonText } from '../model/json.ts';
import { runsAsHook, workloadOf } from '../model/workload.ts';
import { digestOf } from './digest.ts';
import type { Revision } from './revision.ts';
import type { EntryState } from './state.ts';

/** Whether the object runs once when it is created, as a Job does, so that it must not be created twice. */
export function isTask({ object, hook }: ObjectLifecycle): boolean {
  if (hook) return runsAsHook(object) || (isArgoHook(object) && isCustom(object));
  return runsAsHook(object) && workloadOf(object)?.runs === 'task';
}

/** Names one run. A hook runs once in each stage of a revision, and a Job once for each spec. */
export function runOf(lifecycle: ObjectLifecycle, revision: Revision, place: number): string | undefined {
  if (lifecycle.hook) return `${hookRunOf(revision, place)}/${lifecycle.hook}`;
  return isTask(lifecycle) ? digestOf(toJsonText(lifecycle.object.body.spec ?? null)).slice(0, 16) : undefined;
}

/** What the runs of a hook have in common, whatever their stage. */
export function hookRunOf({ number, entries }: Revision, place: number): string {
  return entries[place]!.run ?? `${number}/${place}`;
}

export function areOfOneRevision(run: string | undefined, other: string): boolean {
  return run?.split('/')[0] === other.split('/')[0];
}

export function withRunProgress(
  { runs }: EntryState,
  lifecycle: ObjectLifecycle,
  run: string,
  progress: 'started' | 'done' | undefined,
): EntryState {
  const { [run]: _former, ...others } = lifecycle.hook ? (runs ?? {}) : {};
  const all = progress ? { ...others, [run]: progress } : others;
  return { runs: Object.keys(all).length > 0 ? all : undefined };
}
