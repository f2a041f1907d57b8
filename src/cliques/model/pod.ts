import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import { listAt, numberAt, textAt, valueAt, type Json } from '../../model/json.ts';
import { apiOf, GROVE_API, START_ANNOTATION } from './labels.ts';

export interface CliquePod {
  readonly object: LiveObject;
  readonly index: number;
  readonly hash: string | undefined;
  readonly phase: string;
  readonly createdAt: number;
  readonly needsReplacement: boolean;
  /** The pod is neither terminating nor due for replacement. Only active pods are counted. */
  readonly isActive: boolean;
  readonly isReady: boolean;
  readonly isScheduled: boolean;
  readonly nodeName: string | undefined;
  /** The pod is unready, and not just because it is still starting. */
  readonly isFailing: boolean;
  readonly hasGangGate: boolean;
  readonly awaitsStart: boolean;
}

const cache = new WeakMap<LiveObject, CliquePod>();

export const cliquePodOf = (object: LiveObject): CliquePod => cached(cache, object, () => read(object));

function read(object: LiveObject): CliquePod {
  const { labels = {}, annotations = {}, deletionTimestamp, creationTimestamp = '' } = object.metadata;
  const api = apiOf(object);
  const phase = textAt(object, 'status', 'phase') ?? 'Pending';
  const restartPolicy = textAt(object, 'spec', 'restartPolicy') ?? 'Always';
  const needsReplacement =
    phase === 'Failed' ? restartPolicy !== 'Never' : phase === 'Succeeded' && restartPolicy === 'Always';
  const nodeName = textAt(object, 'spec', 'nodeName');
  const isActive = !deletionTimestamp && !needsReplacement;
  const isReady = isActive && conditionOf(object, 'Ready')?.isTrue === true;
  return {
    object,
    // Grove reads the index from the hostname, so its pods can do without the label.
    index: Number(labels[api.labels.podIndex] ?? textAt(object, 'spec', 'hostname')?.split('-').at(-1)),
    hash: labels[api.labels.hash],
    phase,
    createdAt: Date.parse(creationTimestamp),
    needsReplacement,
    isActive,
    isReady,
    isScheduled: isReady || Boolean(nodeName || conditionOf(object, 'PodScheduled')?.isTrue),
    nodeName,
    isFailing: !isReady && isFailing(object, phase),
    hasGangGate: schedulingGatesOf(object).includes(api.gangGate),
    awaitsStart:
      START_ANNOTATION in annotations ? annotations[START_ANNOTATION] !== 'open' : isWaitingInGroveInit(object, phase),
  };
}

export function schedulingGatesOf(pod: LiveObject): string[] {
  return listAt(pod, 'spec', 'schedulingGates').map((gate) => textAt(gate, 'name') ?? '');
}

/** Returns the `schedulingGates` that a pod has once this one is lifted. */
export function gatesWithout(pod: LiveObject, name: string): Json[] {
  return listAt(pod, 'spec', 'schedulingGates').filter((gate) => textAt(gate, 'name') !== name);
}

/** Grove does not annotate a released pod. The only sign is that its init container has exited. */
function isWaitingInGroveInit(pod: LiveObject, phase: string): boolean {
  if (phase !== 'Pending' || apiOf(pod) !== GROVE_API) return false;
  const wait = listAt(pod, 'status', 'initContainerStatuses').find((one) => textAt(one, 'name') === 'grove-initc');
  return numberAt(wait, 'state', 'terminated', 'exitCode') !== 0;
}

function isFailing(pod: LiveObject, phase: string): boolean {
  if (phase === 'Succeeded' || phase === 'Failed') return phase === 'Failed';
  const containers = listAt(pod, 'status', 'containerStatuses');
  const exitCode = (container: Json, state: string): number | undefined =>
    numberAt(container, state, 'terminated', 'exitCode');
  // An init container that failed once and then passed does not count.
  const hasFailed = (container: Json): boolean =>
    valueAt(container, 'ready') !== true && Boolean(exitCode(container, 'state') ?? exitCode(container, 'lastState'));
  if ([...listAt(pod, 'status', 'initContainerStatuses'), ...containers].some(hasFailed)) return true;
  return phase === 'Running' && !containers.some((container) => valueAt(container, 'started') === false);
}

const PHASES = ['Failed', 'Succeeded', 'Pending', 'Unknown', 'Running'];

/** Sorts pods in the order in which a scale-in deletes them. `hash` is that of the current template. */
export function byDeletionPriority(hash: string | undefined): (a: CliquePod, b: CliquePod) => number {
  return (a, b) =>
    Number(a.isScheduled) - Number(b.isScheduled) ||
    Number(a.isReady) - Number(b.isReady) ||
    PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) ||
    Number(a.hash === hash) - Number(b.hash === hash) ||
    b.createdAt - a.createdAt ||
    b.index - a.index;
}
