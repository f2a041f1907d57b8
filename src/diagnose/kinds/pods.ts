import { finalizersOf } from '../../kube/finalizers.ts';
import { describeMissingKey, keysAwaitedBy } from '../../kube/pod-keys.ts';
import { CLAIM } from '../../kube/volumes.ts';
import { distinctBy } from '../../model/collections.ts';
import { listAt, numberAt, textAt } from '../../model/json.ts';
import { fullNameOf, nameOf } from '../../model/object.ts';
import { podTrouble, type PodTrouble } from '../../readiness/pods.ts';
import { passing, sentences, until, withRepairs, type Explainer, type StuckCause } from '../causes/cause.ts';
import { deletion, inspect, readLog, safeRepair, type Repair } from '../causes/repairs.ts';
import { isPullSecret, unmetNeeds, type NeedCause } from '../causes/unmet-needs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { nodeTrouble } from '../live/object-state.ts';
import { isPresent, isTerminating, type ExistingObject } from '../live/observed-object.ts';
import { eventsOf, lastWarning, type EventSummary } from '../live/related-objects.ts';
import { claimCauses } from './devices.ts';
import { awaitsConsumer } from './volumes.ts';

const PULLING = /^(ErrImage|ImagePull|InvalidImageName|RegistryUnavailable|SignatureValidation)/;

export const podExplainer: Explainer = {
  async unready(subject, reader) {
    const trouble = podTrouble(subject.live);
    const warning = (await eventsOf(subject, reader)).find(({ isWarning }) => isWarning);
    const needs: NeedCause[] = [];
    // A pod that runs without trouble has all that it refers to, so that need not be read.
    const isRunning = phaseOf(subject) === 'Running' && !trouble;
    for (const cause of await unmetNeeds(subject, ['ready'], reader, ({ role }) => !isRunning || role !== 'pods')) {
      const isEffect = !nodeOf(subject) && (await awaitsConsumer(cause.next!.object, reader));
      if (!isEffect && explains(cause, subject, trouble)) needs.push(cause);
    }
    const words = trouble ? quoted(trouble.message) : (warning?.text ?? '');
    const keys = await missingKeyCauses(subject, reader);
    const causes = needs.map((cause): StuckCause => {
      const isAboutIt = words.includes(cause.next!.object.name) || isAboutVolumes(cause, trouble);
      return isAboutIt ? { ...cause, because: sentences(cause.because, `The pod says: ${words}`) } : cause;
    });
    causes.push(...keys);
    const isApart = trouble && (PULLING.test(trouble.reason) || !nodeOf(subject));
    if (causes.length > 0 && (!isApart || needs.some((cause) => isAboutVolumes(cause, trouble)))) return causes;
    const own = ownCause(subject, trouble, warning);
    if (trouble?.reason !== 'Unschedulable') return [...causes, ...((await nodeCauses(subject, reader)) ?? [own])];
    const { lacking, remarks } = await claimCauses(subject, reader);
    return [...causes, ...lacking, { ...own, because: sentences(own.because, ...remarks) }];
  },

  async terminating(subject, reader) {
    const node = nodeOf(subject);
    // The kubelet sets the grace period to zero once the containers have stopped.
    if (!node || (finalizersOf(subject.live).length > 0 && !subject.live.metadata.deletionGracePeriodSeconds))
      return [];
    const help = `If node ${node} is gone for good, delete ${fullNameOf(subject)} without waiting for it.`;
    const leaves = `Its containers may go on running on ${node}, and writing to its volumes, beside their replacement.`;
    const force = deletion(subject, help, leaves, '--grace-period=0', '--force');
    const lost = await nodeCauses(subject, reader);
    if (lost) return withRepairs(lost, [force]);
    const left = Math.ceil((Date.parse(subject.live.metadata.deletionTimestamp!) - reader.now()) / 1000);
    if (left > 0) return [{ text: `is stopping, with ${left} s of its grace period left`, severity: 'waiting' }];
    const text = `is past its grace period, and the kubelet of ${node} has not reported it stopped`;
    const repairs = [safeRepair(`Read the log of the kubelet on ${node}.`), force];
    return [{ text, because: await lastWarning(subject, reader), repairs }];
  },
};

async function missingKeyCauses(pod: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const references = distinctBy(keysAwaitedBy(pod.live), ({ kind, name, key }) => [kind, name, key].join());
  const causes = references.map(async (reference) => {
    const source = { group: '', kind: reference.kind, namespace: pod.namespace, name: reference.name };
    const keys = await reader.keysOf(reference, pod.namespace);
    if (!keys || keys.includes(reference.key)) return [];
    const add = safeRepair(`Add the key ${reference.key} to ${fullNameOf(source)}, or correct it in the pod's spec.`);
    return { text: `cannot start: ${nameOf(source)} ${describeMissingKey(reference, keys)}`, repairs: [add] };
  });
  return (await Promise.all(causes)).flat();
}

function nodeOf({ live }: ExistingObject): string | undefined {
  return textAt(live, 'spec', 'nodeName');
}

function phaseOf({ live }: ExistingObject): string {
  return textAt(live, 'status', 'phase') ?? 'Pending';
}

function isAboutVolumes({ next }: StuckCause, trouble: PodTrouble | undefined): boolean {
  return next?.object.type === CLAIM && /volume/i.test(trouble?.message ?? '');
}

/** Whether an unmet need is what stops the pod. A pod that has started already got what it mounts. */
function explains(cause: NeedCause, subject: ExistingObject, trouble: PodTrouble | undefined): boolean {
  if (cause.need.role !== 'pods') return true;
  if (isPullSecret(cause)) return PULLING.test(trouble?.reason ?? '');
  const isPending = phaseOf(subject) === 'Pending';
  return (isPending && !trouble?.restarts) || trouble?.reason === 'CreateContainerConfigError';
}

async function nodeCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[] | undefined> {
  const held = isTerminating(subject) ? 'does not go away' : 'is not ready';
  const hasEnded = phaseOf(subject) === 'Failed' && !isTerminating(subject);
  const object = hasEnded ? undefined : await reader.get('Node', nodeOf(subject));
  if (!isPresent(object) || !nodeTrouble(object)) return undefined;
  return [until(held, { object, state: 'ready' }, { because: "Only that node's kubelet can run or stop it." })];
}

/** What the pod's own status says, where nothing that it needs is to blame. */
function ownCause(
  subject: ExistingObject,
  trouble: PodTrouble | undefined,
  warning: EventSummary | undefined,
): StuckCause {
  const [{ live }, phase, because] = [subject, phaseOf(subject), warning?.text];
  const pending = (text: string, repair: Repair): StuckCause => ({
    text,
    because,
    repairs: [repair],
    severity: passing(because),
  });

  const gates = listAt(live, 'spec', 'schedulingGates').map((gate) => textAt(gate, 'name'));
  const lift = safeRepair('Check the controller that lifts that gate.');
  if (gates.length > 0) return pending(`is held by the scheduling gate ${gates.join(', ')}`, lift);

  const verdict = phase === 'Failed' && textAt(live, 'status', 'message');
  if (verdict) return { text: `has failed: ${quoted(verdict)}`, because, repairs: [inspect(subject)] };
  if (trouble?.container !== undefined) return containerCause(subject, trouble.container, trouble, warning);
  if (trouble) {
    const help = 'Add a node that fits, or change the requests, selectors, affinity or tolerations of the pod.';
    // An autoscaler may yet add a node.
    return {
      text: `cannot be scheduled: ${quoted(trouble.message)}`,
      repairs: [safeRepair(help)],
      severity: 'warning',
    };
  }

  if (phase === 'Failed') return { text: 'has failed', because, repairs: [inspect(subject)] };
  if (phase === 'Running') {
    const ready = listAt(live, 'status', 'conditions').find((condition) => textAt(condition, 'type') === 'Ready');
    const detail = quoted(textAt(ready, 'message') ?? '');
    return pending(`is running but not Ready${detail && `: ${detail}`}`, readLog(subject, '--all-containers'));
  }
  if (nodeOf(subject)) return pending(`has not started on node ${nodeOf(subject)}`, inspect(subject));
  const scheduler = textAt(live, 'spec', 'schedulerName') ?? 'default-scheduler';
  return pending(
    `has no node, and ${scheduler} has not looked at it`,
    safeRepair(`Check that ${scheduler} is running.`),
  );
}

function containerCause(
  pod: ExistingObject,
  container: string,
  { reason, message, image, lastExit, restarts }: PodTrouble,
  warning: EventSummary | undefined,
): StuckCause {
  const cause = { text: `cannot run: ${quoted(message)}`, because: warning?.text };
  const pull = safeRepair(`Check the name and tag of the image ${image}, and the credentials for its registry.`);
  if (PULLING.test(reason)) return { ...cause, repairs: [pull] };
  if (reason.startsWith('CreateContainer')) return { ...cause, repairs: [inspect(pod)] };

  const help = [reason, textAt(lastExit, 'reason')].includes('OOMKilled')
    ? safeRepair(`Raise the memory limit of container ${container}, or make it use less.`)
    : readLog(pod, '-c', container, ...(lastExit ? ['--previous'] : []));
  const exit = `It last ended with ${textAt(lastExit, 'reason') ?? 'Error'} (exit code ${numberAt(lastExit, 'exitCode')})`;
  const probe = warning?.reason.startsWith('BackOff') ? '' : warning?.text;
  return {
    ...cause,
    because: sentences(lastExit ? `${exit}, and has restarted ${restarts} times.` : '', probe),
    repairs: [help],
  };
}
