import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, numberAt, textAt, valueAt, type Json } from '../../model/json.ts';
import { GANG_GATE, GROVE_LABELS, LABELS, START } from './labels.ts';

/** What the life of a clique depends on in one of its pods. */
export interface CliquePod {
  readonly object: LiveObject;
  readonly index: number;
  readonly hash: string | undefined;
  readonly phase: string;
  readonly createdAt: number;
  /** It has ended without being meant to, as by eviction, and another takes its place. */
  readonly isSpent: boolean;
  /** Neither terminating nor spent. Only such pods count towards anything. */
  readonly isActive: boolean;
  readonly isReady: boolean;
  readonly isScheduled: boolean;
  /** Unready for a cause other than that it is still starting. */
  readonly isFailing: boolean;
  readonly hasGangGate: boolean;
  readonly awaitsStart: boolean;
}

const known = new WeakMap<LiveObject, CliquePod>();

export function cliquePodOf(object: LiveObject): CliquePod {
  const pod = known.get(object) ?? read(object);
  known.set(object, pod);
  return pod;
}

function read(object: LiveObject): CliquePod {
  const { labels = {}, annotations = {}, deletionTimestamp, creationTimestamp = '' } = object.metadata;
  const holds = (type: string): boolean =>
    listAt(object, 'status', 'conditions').some((c) => textAt(c, 'type') === type && textAt(c, 'status') === 'True');
  const phase = textAt(object, 'status', 'phase') ?? 'Pending';
  const restartPolicy = textAt(object, 'spec', 'restartPolicy') ?? 'Always';
  const isSpent = phase === 'Failed' ? restartPolicy !== 'Never' : phase === 'Succeeded' && restartPolicy === 'Always';
  const isActive = !deletionTimestamp && !isSpent;
  const isReady = isActive && holds('Ready');
  return {
    object,
    index: Number(labels[LABELS.podIndex] ?? labels[GROVE_LABELS.podIndex]),
    hash: labels[LABELS.hash],
    phase,
    createdAt: Date.parse(creationTimestamp),
    isSpent,
    isActive,
    isReady,
    isScheduled: isReady || Boolean(textAt(object, 'spec', 'nodeName')) || holds('PodScheduled'),
    isFailing: !isReady && isFailing(object, phase),
    hasGangGate: listAt(object, 'spec', 'schedulingGates').some((gate) => textAt(gate, 'name') === GANG_GATE),
    awaitsStart: START in annotations ? annotations[START] !== 'open' : isInGrovesWait(object, phase),
  };
}

/** Grove leaves no mark on a pod that it has let through, other than that its init container has ended. */
function isInGrovesWait(pod: LiveObject, phase: string): boolean {
  if (phase !== 'Pending' || !pod.metadata.labels?.[GROVE_LABELS.clique] || pod.metadata.labels[LABELS.clique])
    return false;
  const wait = listAt(pod, 'status', 'initContainerStatuses').find((one) => textAt(one, 'name') === 'grove-initc');
  return numberAt(wait, 'state', 'terminated', 'exitCode') !== 0;
}

function isFailing(pod: LiveObject, phase: string): boolean {
  if (phase === 'Succeeded' || phase === 'Failed') return phase === 'Failed';
  const containers = listAt(pod, 'status', 'containerStatuses');
  const exitCode = (container: Json, state: string): number | undefined =>
    numberAt(container, state, 'terminated', 'exitCode');
  // An init container that failed once and then passed is no longer a trouble.
  const hasFailed = (container: Json): boolean =>
    valueAt(container, 'ready') !== true && Boolean(exitCode(container, 'state') ?? exitCode(container, 'lastState'));
  if ([...listAt(pod, 'status', 'initContainerStatuses'), ...containers].some(hasFailed)) return true;
  return phase === 'Running' && !containers.some((container) => valueAt(container, 'started') === false);
}

const PHASES = ['Failed', 'Succeeded', 'Pending', 'Unknown', 'Running'];

/** Sorts first the pod that a clique would miss least. `hash` is that of its present template. */
export function byExpendability(hash: string | undefined): (a: CliquePod, b: CliquePod) => number {
  return (a, b) =>
    Number(a.isScheduled) - Number(b.isScheduled) ||
    Number(a.isReady) - Number(b.isReady) ||
    PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) ||
    Number(a.hash === hash) - Number(b.hash === hash) ||
    b.createdAt - a.createdAt ||
    b.index - a.index;
}
