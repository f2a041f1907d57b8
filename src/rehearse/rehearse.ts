import { EmbeddedCluster } from '../cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../cluster/embedded/virtual-clock.ts';
import { hasStatus } from '../cluster/port.ts';
import { DATA_KINDS } from '../deployers/tideway/annotations.ts';
import type { Clients } from '../engine/clients/clients.ts';
import { Requests } from '../engine/clients/requests.ts';
import { createLedgerNamespace } from '../engine/ledger/lock.ts';
import { applyStack, deleteStack, type OperationOptions } from '../engine/operations.ts';
import { Deadlocked } from '../engine/prepare/prepared-run.ts';
import type { RunOutcome } from '../engine/run.ts';
import { builtInType, conventionalPlural } from '../kube/built-in-types.ts';
import { CRD, typeDefinedBy } from '../kube/crd.ts';
import { distinct, groupBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import type { Rule } from '../needs/rules/rule.ts';
import type { Entry } from '../revision/entry.ts';
import type { Desired } from '../revision/revision.ts';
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
  const names = distinct([
    undefined,
    ...revisions.flatMap(({ entries }) => entries.map(({ object }) => object.cluster)),
  ]);
  const clusters = new Map(names.map((name) => [name, new EmbeddedCluster(clock)]));
  const simulation = new Simulation(clock);
  for (const [name, cluster] of clusters) simulation.attach(cluster, name);
  const clients: Clients = {
    cluster: clusters.get(undefined)!,
    destination: (name) => clusters.get(name),
    clock,
    rules,
  };

  let entries: readonly Entry[] = [];
  const options: OperationOptions = {
    timeout: TIMEOUT,
    approve: ({ revision }) => void (entries = revision.entries),
    readiness: (knowledge) => simulation.readinessFor(knowledge, entries),
  };
  const permissions = { adopt: true, allowDelete: DATA_KINDS };
  const apply = async (desired: Desired, index: number): Promise<RunOutcome> => {
    const written = desired.entries.filter(({ virtual }) => !virtual).map(({ object }) => object);
    for (const [name, cluster] of clusters) {
      const own = written.filter((object) => object.cluster === name);
      await createPrerequisites(cluster, own, name ? undefined : id.namespace);
    }
    return applyStack(clients, { id, desired, ...permissions, allowEmpty: index > 0 }, options);
  };
  const phases = [
    ...revisions.map((desired, index) => () => apply(desired, index)),
    async () => (await deleteStack(clients, id, options))!,
  ];

  await createLedgerNamespace(new Requests(clients), id);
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

const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'watch'];

/** Creates the kinds and Namespaces that a revision uses but does not declare, as a real cluster would have them. */
async function createPrerequisites(
  cluster: EmbeddedCluster,
  objects: readonly KubeObject[],
  home?: string,
): Promise<void> {
  const defined = new Set(objects.filter(({ type }) => type === CRD).map(typeDefinedBy));
  for (const members of groupBy(objects, ({ type, version }) => `${type}|${version}`).values()) {
    const { group, version, kind, type } = members[0]!;
    if (defined.has(type) || (await cluster.resolve({ group, version, kind }))) continue;
    const namespaced = builtInType(group, kind)?.namespaced ?? members.some(({ namespace }) => namespace !== '');
    cluster.define({ group, version, kind, plural: conventionalPlural(kind), namespaced, verbs: VERBS });
  }
  const declared = new Set([home, ...objects.filter(({ type }) => type === 'Namespace').map(({ name }) => name)]);
  const type = (await cluster.resolve({ group: '', kind: 'Namespace' }))!;
  for (const name of new Set(objects.map((object) => object.home))) {
    if (declared.has(name)) continue;
    await cluster.create({ type, namespace: '', name }, {}, { manager: 'simulation' }).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }
}
