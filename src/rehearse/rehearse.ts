import { VirtualClock } from '../cluster/embedded/virtual-clock.ts';
import { DATA_TYPES } from '../deployers/tideway/annotations.ts';
import type { Clients } from '../engine/clients/clients.ts';
import { Requests } from '../engine/clients/requests.ts';
import { createLedgerNamespace } from '../engine/ledger/lock.ts';
import { applyStack, deleteStack, type OperationOptions } from '../engine/operations.ts';
import { Deadlocked } from '../engine/prepare/prepared-run.ts';
import type { RunOutcome } from '../engine/run.ts';
import type { StackId } from '../model/stack.ts';
import type { Rule } from '../needs/rules/rule.ts';
import type { Entry } from '../revision/entry.ts';
import type { Desired } from '../revision/revision.ts';
import { clustersFor, createPrerequisites } from './clusters.ts';
import { Simulation } from './simulation.ts';

/** The timeout of a phase, in virtual time. Only a stuck phase reaches it. */
const TIMEOUT = 6 * 3_600_000;

export interface Rehearsal {
  readonly outcomes: readonly RunOutcome[];
  /** Set if the next phase was refused as a deadlock. */
  readonly refusal?: Deadlocked;
  readonly hasFinished: boolean;
}

/** Runs the real engine through each revision in turn, and then the teardown, on embedded clusters in virtual time. */
export function rehearse(id: StackId, revisions: readonly Desired[], rules: readonly Rule[]): Promise<Rehearsal> {
  const clock = new VirtualClock();
  return clock.run(runPhases(id, revisions, rules, clock));
}

async function runPhases(
  id: StackId,
  revisions: readonly Desired[],
  rules: readonly Rule[],
  clock: VirtualClock,
): Promise<Rehearsal> {
  const clusters = clustersFor(
    revisions.flatMap(({ entries }) => entries),
    clock,
  );
  const simulation = new Simulation(clock);
  for (const [name, cluster] of clusters) simulation.attach(cluster, name);
  const site: Clients = { cluster: clusters.get(undefined)!, destination: (name) => clusters.get(name), clock, rules };

  let entries: readonly Entry[] = [];
  const options: OperationOptions = {
    timeout: TIMEOUT,
    approve: ({ revision }) => void (entries = revision.entries),
    readiness: (knowledge) => simulation.judgeFor(knowledge, entries),
  };
  const permissions = { adopt: true, allowDelete: DATA_TYPES.map((type) => type.split('.')[0]!) };
  const apply = async (desired: Desired, index: number): Promise<RunOutcome> => {
    const written = desired.entries.filter(({ virtual }) => !virtual).map(({ object }) => object);
    for (const [name, cluster] of clusters) {
      await createPrerequisites(
        cluster,
        written.filter((object) => object.cluster === name),
        name ? undefined : id.namespace,
      );
    }
    return applyStack(site, { id, desired, ...permissions, allowEmpty: index > 0 }, options);
  };
  const phases = [
    ...revisions.map((desired, index) => () => apply(desired, index)),
    async () => (await deleteStack(site, id, options))!,
  ];

  await createLedgerNamespace(new Requests(site), id);
  const outcomes: RunOutcome[] = [];
  try {
    for (const phase of phases) {
      outcomes.push(await phase());
      if (!outcomes.at(-1)!.walk.isComplete) return { outcomes, hasFinished: false };
    }
    return { outcomes, hasFinished: true };
  } catch (error) {
    if (error instanceof Deadlocked) return { outcomes, refusal: error, hasFinished: false };
    throw error;
  }
}
