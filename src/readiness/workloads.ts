import { conditionOf } from '../kube/conditions.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { numberAt, textAt, valueAt, type Json } from '../model/json.ts';
import { failed, ready, UNOBSERVED, waiting, type Readiness } from './readiness.ts';

function counters(object: LiveObject): (name: string) => number {
  return (name) => numberAt(object, 'status', name) ?? 0;
}

function isObserved(object: LiveObject): boolean {
  return counters(object)('observedGeneration') >= (object.metadata.generation ?? 1);
}

function wanted(object: LiveObject): number {
  return numberAt(object, 'spec', 'replicas') ?? 1;
}

function short(have: number, want: number, state: string): Readiness | undefined {
  return have < want ? waiting(`${have} of ${want} pods are ${state}`) : undefined;
}

function refusal(object: LiveObject): Readiness | undefined {
  const condition = conditionOf(object, 'ReplicaFailure');
  return condition?.isTrue ? waiting(condition.summary) : undefined;
}

export function assessDeployment(deployment: LiveObject): Readiness {
  if (!isObserved(deployment)) return UNOBSERVED;
  if (valueAt(deployment, 'spec', 'paused') === true) return ready('it is paused');
  const [count, replicas] = [counters(deployment), wanted(deployment)];
  const old = count('replicas') - count('updatedReplicas');
  const unready =
    short(count('updatedReplicas'), replicas, 'updated') ??
    (old > 0
      ? replacing(old, count('availableReplicas'), replicas)
      : short(count('availableReplicas'), replicas, 'available'));
  if (!unready) return ready(`${replicas} of ${replicas} pods are available`);
  const progress = conditionOf(deployment, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return failed(progress.summary);
  return refusal(deployment) ?? unready;
}

/** Old pods stay until new ones are available, so it is the new ones that a rolling update waits for. */
function replacing(old: number, available: number, replicas: number): Readiness {
  const fresh = Math.max(available - old, 0);
  return waiting(
    fresh < replicas ? `${fresh} of ${replicas} new pods are available` : `${old} old pods have yet to stop`,
  );
}

export function assessStatefulSet(set: LiveObject): Readiness {
  if (!isObserved(set)) return UNOBSERVED;
  const [count, replicas] = [counters(set), wanted(set)];
  const strategy = valueAt(set, 'spec', 'updateStrategy');
  // Helm does not wait for such a set. Its pods may wait for a later step, as Vault's wait to be unsealed.
  if (textAt(strategy, 'type') === 'OnDelete')
    return ready(`its update strategy is OnDelete, and ${count('readyReplicas')} of ${replicas} pods are ready`);
  const held = numberAt(strategy, 'rollingUpdate', 'partition') ?? 0;
  const available = numberAt(set, 'spec', 'minReadySeconds') ? 'availableReplicas' : 'readyReplicas';
  return (
    short(count(available), replicas, 'ready') ??
    short(count('updatedReplicas'), replicas - held, 'updated') ??
    (count('replicas') > replicas ? waiting('surplus pods have yet to stop') : undefined) ??
    ready(`${replicas} of ${replicas} pods are ready`)
  );
}

/** A DaemonSet may lack up to `maxUnavailable` pods, so that one broken node does not block every deployment. */
export function assessDaemonSet(set: LiveObject): Readiness {
  if (!isObserved(set)) return UNOBSERVED;
  const count = counters(set);
  const nodes = count('desiredNumberScheduled');
  const strategy = valueAt(set, 'spec', 'updateStrategy');
  const rolls = textAt(strategy, 'type') !== 'OnDelete';
  const spare = rolls ? amountOf(valueAt(strategy, 'rollingUpdate', 'maxUnavailable') ?? 1, nodes) : 0;
  return (
    (rolls ? short(count('updatedNumberScheduled'), nodes, 'updated') : undefined) ??
    short(count('numberAvailable'), Math.max(nodes - spare, Math.min(nodes, 1)), 'available') ??
    ready(`${count('numberAvailable')} of ${nodes} pods are available`)
  );
}

function amountOf(amount: Json | undefined, total: number): number {
  if (typeof amount === 'string') return Math.ceil((total * (parseInt(amount) || 0)) / 100);
  return typeof amount === 'number' ? amount : 0;
}

export function assessReplicaSet(set: LiveObject): Readiness {
  if (!isObserved(set)) return UNOBSERVED;
  const unready = short(counters(set)('availableReplicas'), wanted(set), 'available');
  return unready ? (refusal(set) ?? unready) : ready('all its pods are available');
}

export function assessJob(job: LiveObject): Readiness {
  const [complete, failure] = [conditionOf(job, 'Complete'), conditionOf(job, 'Failed')];
  if (complete?.isTrue) return ready('it has completed', complete.since);
  if (failure?.isTrue) return failed(failure.summary);
  if (valueAt(job, 'spec', 'suspend') === true) return ready('it is suspended');
  const count = counters(job);
  const failures = count('failed') > 0 ? `, and ${count('failed')} of its pods failed` : '';
  return waiting(`${count('active') > 0 ? 'it is running' : 'it has no running pod'}${failures}`);
}
