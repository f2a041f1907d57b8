import { valueAt } from '../../model/json.ts';
import { anyOf, type NeedCondition } from '../../model/need.ts';
import { A_GUESS, type Reason } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { startsPodsNow, type Workload } from '../../model/workload.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import type { ServiceBackends } from '../kubernetes/service-backends.ts';
import { connectionsOf, guessOf, type Connection } from './connections.ts';
import { NetworkPolicies } from './network-policies.ts';
import { isHeadless } from '../containers/service-names.ts';

/** Adds what workloads need of the Services that they name, and of the NetworkPolicies on the way there. */
export function networkNeeds(builder: NeedsBuilder, backends: ServiceBackends): void {
  const { index } = builder;
  const policies = new NetworkPolicies(builder, backends);
  if (index.ofType('Service').length === 0 && policies.isEmpty) return;
  for (const workload of index.workloads) {
    if (!startsPodsNow(workload) || builder.isLeaving(workload.object)) continue;
    const connections = connectionsOf(index, workload);
    for (const connection of connections) {
      const { service, isKnown } = connection;
      if (service) (isKnown ? addWait : addGuess)(builder, backends, workload, { ...connection, service });
    }
    policies.guard(workload, connections);
  }
}

type ToService = Connection & { readonly service: KubeObject };

function addWait(
  builder: NeedsBuilder,
  backends: ServiceBackends,
  { object: subject }: Workload,
  connection: ToService,
): void {
  const { service, statefulSet, demand, port, path } = connection;
  const at = { object: subject, path };
  const container = path.includes('initContainers') ? 'Its init container' : 'Its container';
  const wait = `${container} cannot succeed until ${nameOf(service)} ${demand === 'name' ? 'resolves' : 'answers'}.`;
  const add = (condition: NeedCondition, because: string): void => {
    const reason: Reason = { kind: 'need', because, imposedBy: 'author', at, objects: [subject, service] };
    builder.need({ subject, to: 'ready', role: 'pods', survives: false, ...condition, reason });
  };
  // A client of a headless Service goes to the pod itself, whichever ports the Service lists.
  const [named, behind] = backends.at(service, demand === 'name' || isHeadless(service) ? undefined : port);
  add(named!, wait);
  if (!behind || (demand === 'name' && !isHeadless(service))) return;

  const targets = statefulSet ? [statefulSet] : behind.targets;
  if (valueAt(service.body, 'spec', 'publishNotReadyAddresses') === true) {
    const others = targets.includes(subject) ? [] : targets;
    add({ ...behind, targets: others, state: 'admitted' }, `${wait} That takes a pod behind it, ready or not.`);
  } else {
    const why =
      demand === 'name'
        ? 'A headless Service has no address without a ready pod.'
        : 'That takes a ready pod behind it.';
    add({ ...behind, targets }, `${wait} ${why}`);
  }
}

/**
 * A guess asks only that the Service and a backend are applied. Workloads often name each other and start all the same,
 * so waiting for readiness would show cycles that are not there.
 */
function addGuess(
  builder: NeedsBuilder,
  backends: ServiceBackends,
  { object: subject }: Workload,
  connection: ToService,
): void {
  const { service, demand, mustSucceed, path } = connection;
  const [named, behind] = backends.at(service);
  if (behind?.targets.includes(subject)) return;
  const because = `Its container names ${nameOf(service)}.`;
  const reason: Reason = {
    kind: 'need',
    because,
    imposedBy: A_GUESS,
    at: { object: subject, path },
    objects: [subject, service],
  };
  const needsBackend = behind && mustSucceed && demand === 'answer';
  for (const condition of [named!, ...(needsBackend ? [anyOf(behind.targets, 'exists')] : [])]) {
    builder.need({ subject, to: 'ready', ...condition, reason: { ...reason, guess: guessOf(subject, service) } });
    builder.need({ subject, to: 'ready', ...condition, role: 'pods', doubt: 'hint', reason });
  }
}
