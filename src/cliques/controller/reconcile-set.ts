import type { Informer } from '../../cluster/informer.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, recordAt, type JsonObject } from '../../model/json.ts';
import type { Clique, Replica } from '../model/replica.ts';
import { EXPLICIT, templateOf } from '../model/template.ts';
import { INVALID, specErrorOf } from './accept-spec.ts';
import { cliqueStatus, groupStatus } from './child-status.ts';
import type { CliqueContext } from './context.ts';
import { isOrphaning, POD_CREATION_FAILED, type TaskFailure } from './reconcile-replica.ts';
import { lastErrors, setStatus } from './set-status.ts';

export const ORDERED_STOP_FINALIZER = 'tideway.dev/ordered-stop';
/**
 * Limits child status writes in one reconcile, so that the set's own status stays fresh. Each write requeues the set.
 */
const MOST_STATUSES = 200;

/** Validates a set's spec, manages its finalizer, and writes its status and its children's. */
export async function reconcileSet(
  context: CliqueContext,
  set: LiveObject,
  failuresOf: (index: number) => readonly TaskFailure[],
): Promise<void> {
  const { caches, writer, runtime } = context;
  const { finalizers = [], deletionTimestamp } = set.metadata;
  const setFinalizers = (names: string[]): Promise<void> =>
    writer.patch(caches.sets, set, { metadata: { finalizers: names } });
  if (deletionTimestamp) {
    const isOver = isOrphaning(set) || caches.presentIndices(set).length === 0;
    if (isOver && finalizers.includes(ORDERED_STOP_FINALIZER))
      await setFinalizers(finalizers.filter((name) => name !== ORDERED_STOP_FINALIZER));
    return;
  }
  if (!finalizers.includes(ORDERED_STOP_FINALIZER)) return setFinalizers([...finalizers, ORDERED_STOP_FINALIZER]);

  const specError = await specErrorOf(context, set);
  const now = runtime.clock.now();
  const replicas = caches
    .presentIndices(set)
    .map((index) => caches.replica(set, index))
    .filter((replica) => replica.isWanted);
  const failures = caches.indices(set).flatMap(failuresOf);
  const status = setStatus({ set, replicas, specError, failures }, now);
  if (specError) runtime.events.record(set, 'Warning', INVALID, specError);
  for (const { code, description } of failures.slice(0, 1)) runtime.events.record(set, 'Warning', code, description);
  warnOfIgnoredOrder(context, set);

  const changed = replicas
    .flatMap((replica) => childStatuses(context, replica, failuresOf(replica.index), now))
    .filter(({ object, status }) => writer.differs(object, status));
  try {
    await writer.each(changed.slice(0, MOST_STATUSES), ({ informer, object, status }) =>
      writer.status(informer, object, status),
    );
  } finally {
    await writer.status(caches.sets, set, status);
  }
}

function childStatuses(
  { caches }: CliqueContext,
  replica: Replica,
  failures: readonly TaskFailure[],
  now: number,
): { informer: Informer; object: LiveObject; status: JsonObject }[] {
  const errorsOf = (object: LiveObject, cliques: readonly Clique[]): JsonObject => {
    const isShort = cliques.some(({ pods, replicas }) => pods.length < replicas);
    return {
      lastErrors: lastErrors(
        object,
        failures.filter(({ code }) => isShort && code === POD_CREATION_FAILED),
        now,
      ),
    };
  };
  return [
    ...replica.cliques.flatMap((clique) => {
      const { object } = clique;
      if (!object) return [];
      const status = { ...cliqueStatus(replica, clique, now), ...errorsOf(object, [clique]) };
      return { informer: caches.cliques.informer, object, status };
    }),
    ...replica.groups.flatMap((group) => {
      const { object } = group;
      if (!object) return [];
      const status = { ...groupStatus(replica, group, now), ...errorsOf(object, group.replicas.flat()) };
      return { informer: caches.groups.informer, object, status };
    }),
  ];
}

/** Grove ignores `startsAfter` silently in this case. Its manifests must keep working, so this is only a warning. */
function warnOfIgnoredOrder({ runtime }: CliqueContext, set: LiveObject): void {
  const { startupType, cliques } = templateOf(set);
  if (startupType === EXPLICIT || recordAt(set, 'status').observedGeneration === set.metadata.generation) return;
  if (cliques.some(({ path }) => listAt(set, ...path, 'spec', 'startsAfter').length > 0))
    runtime.events.record(
      set,
      'Warning',
      'StartsAfterIgnored',
      `startsAfter has no effect unless cliqueStartupType is ${EXPLICIT}`,
    );
}
