import pLimit from 'p-limit';
import { worstFirst, type CauseSeverity } from '../diagnose/causes/cause.ts';
import { diagnoseRequest, diagnoseWith, type Diagnosis } from '../diagnose/diagnose.ts';
import { CachedReader } from '../diagnose/live/cached-reader.ts';
import { maskedThroughout } from '../kube/secrets/maskers.ts';
import { groupBy } from '../model/collections.ts';
import { isRequest } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import { clusterFor, type Clients } from './clients/clients.ts';
import { bestEffort } from './clients/deadline.ts';
import {
  explainUnfinished,
  MOST_DETAILED,
  type Holdup,
  type RunExplanation,
  type RunProgress,
} from './explain-unfinished.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import { maskerFor, maskerWith, sentenceMaskerFor } from './prepare/run-maskers.ts';
import type { ObjectFailure } from './walk/run-events.ts';
const MOST_EXAMINED = 1000;
const EXAMINED_AT_ONCE = 16;
const LIMITS = { reads: 2000, time: 10_000 };

/**
 * Explains why a run or a stack is unfinished. It diagnoses the objects that hold it up, and ranks them so that what
 * is broken comes before what is merely not ready yet. A failed `apply`, `why` and the page all show this.
 */
export async function diagnoseRun(
  clients: Clients,
  run: RunProgress,
  failures: readonly ObjectFailure[] = [],
): Promise<RunExplanation> {
  const { holdups } = explainUnfinished(run, failures);
  const diagnoses = new Map<KubeObject, Diagnosis>();
  const examined = new Set<KubeObject>();
  const byCluster = groupBy(holdups.slice(0, MOST_EXAMINED), ({ object }) => object.cluster);
  const examinations = [...byCluster].map(async ([cluster, members]) => {
    const reader = readerFor(clients, run.prepared, cluster);
    await reader.findAll(members.map(({ object }) => object));
    const examine = async ({ object, step }: Holdup): Promise<void> => {
      if (reader.isExhausted) return;
      const diagnosis = await diagnoseStep(reader, object, step, run.reasons.get(object));
      if (diagnosis) diagnoses.set(object, diagnosis);
      const wasRead = diagnosis?.state !== 'unknown' && !reader.isExhausted;
      if (wasRead || diagnosis?.severity === 'broken') examined.add(object);
    };
    const limit = pLimit(EXAMINED_AT_ONCE);
    await Promise.allSettled(members.map((holdup) => limit(examine, holdup)));
  });
  await bestEffort(clients.clock, LIMITS.time, Promise.allSettled(examinations));

  const severityOf = ({ object, step }: Holdup): CauseSeverity | undefined => {
    // A write or a deletion has a reason only if its request failed, or the object has gone missing.
    if (failures.length > 0 || (isRequest(step) && run.reasons.has(object))) return 'broken';
    return examined.has(object) ? (diagnoses.get(object)?.severity ?? 'waiting') : undefined;
  };
  const ranked = holdups.map((holdup) => ({ ...holdup, severity: severityOf(holdup) })).sort(worstFirst);
  const detailed = new Set(ranked.slice(0, MOST_DETAILED).map(({ object }) => object));
  const chains = new Map(
    explainUnfinished(run, failures, detailed).holdups.map(({ object, chain }) => [object, chain]),
  );
  const mask = sentenceMaskerFor(run.prepared);
  return {
    holdups: ranked.map((holdup) => ({
      ...holdup,
      chain: chains.get(holdup.object) ?? [],
      diagnosis: detailed.has(holdup.object) ? maskedThroughout(diagnoses.get(holdup.object), mask) : undefined,
    })),
    unexamined: holdups.length - examined.size,
  };
}

function diagnoseStep(
  reader: CachedReader,
  object: KubeObject,
  step: string,
  error: string | undefined,
): Promise<Diagnosis | undefined> {
  if (!isRequest(step)) return diagnoseWith(reader, object);
  return diagnoseRequest(reader, object, step === 'applied' ? 'apply' : 'delete', error);
}

/** The diagnoses of one cluster share a reader, so that they share its reads and its limits. */
function readerFor(clients: Clients, prepared: PreparedRun, cluster: string | undefined): CachedReader {
  return new CachedReader({
    cluster: clusterFor(clients, cluster)!,
    clock: clients.clock,
    rules: [...clients.rules, ...prepared.revision.rules],
    maskerWith: (more) => (more.length > 0 ? maskerWith(prepared, more) : maskerFor(prepared)),
    limits: LIMITS,
  });
}
