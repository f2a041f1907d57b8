import { conditionOf } from '../../kube/conditions.ts';
import { finalizersOf } from '../../kube/finalizers.ts';
import { parseGroupKind } from '../../kube/group-kind.ts';
import { CLAIM } from '../../kube/volumes.ts';
import { listAt, numberAt, textAt, valueAt } from '../../model/json.ts';
import { fullNameOf } from '../../model/object.ts';
import { podTrouble, type PodTrouble } from '../../readiness/pods.ts';
import { sentences, until, type Explainer, type StuckCause } from '../causes/cause.ts';
import { inspect, kubectlTarget, safeRepair, type Repair } from '../causes/repairs.ts';
import { isPullSecret, unmetNeeds, type NeedCause } from '../causes/unmet-needs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { describeEvent, eventsOf, lastWarning, type EventSummary } from '../live/events.ts';
import { quoted } from '../live/masking.ts';
import { isPresent, isTerminating, type ExistingObject } from '../live/observed-object.ts';
import { awaitsConsumer } from './volumes.ts';

const PULLING = /^(ErrImage|ImagePull|InvalidImageName|RegistryUnavailable|SignatureValidation)/;

export const podExplainer: Explainer = {
  async unready(subject, reader) {
    const trouble = podTrouble(subject.live);
    const warning = (await eventsOf(subject, reader)).find(({ isWarning }) => isWarning);
    const needs: NeedCause[] = [];
    for (const cause of await unmetNeeds(subject, ['ready'], reader)) {
      const isEffect = !nodeOf(subject) && (await awaitsConsumer(cause.next!.object, reader));
      if (!isEffect && explains(cause, subject, trouble)) needs.push(cause);
    }
    const words = trouble ? quoted(trouble.message) : describeEvent(warning);
    const causes = needs.map((cause) => {
      const isAboutIt = words.includes(cause.next!.object.name) || isAboutVolumes(cause, trouble);
      return isAboutIt ? { ...cause, because: sentences(cause.because ?? '', `The pod says: ${words}`) } : cause;
    });
    const isApart = trouble && (PULLING.test(trouble.reason) || !nodeOf(subject));
    if (causes.length > 0 && (!isApart || needs.some((cause) => isAboutVolumes(cause, trouble)))) return causes;
    return [...causes, ...((await nodeCauses(subject, reader)) ?? [ownCause(subject, trouble, warning)])];
  },

  async terminating(subject, reader) {
    const node = nodeOf(subject);
    // The kubelet sets the grace period to zero once the containers have stopped.
    if (!node || (finalizersOf(subject.live).length > 0 && !subject.live.metadata.deletionGracePeriodSeconds))
      return [];
    const force: Repair = {
      risk: 'destructive',
      text: `If node ${node} is gone for good, delete ${fullNameOf(subject)} without waiting for it.`,
      kubectl: ['delete', ...kubectlTarget(subject), '--grace-period=0', '--force'],
      leaves: `Its containers may go on running on ${node}, and writing to its volumes, beside their replacement.`,
    };
    const lost = await nodeCauses(subject, reader);
    if (lost) return lost.map((cause) => ({ ...cause, repairs: [force] }));
    const left = Math.ceil((Date.parse(subject.live.metadata.deletionTimestamp!) - reader.now()) / 1000);
    if (left > 0) return [{ text: `is stopping, with ${left} s of its grace period left` }];
    const text = `is past its grace period, and the kubelet of ${node} has not reported it stopped`;
    const repairs = [safeRepair(`Read the log of the kubelet on ${node}.`), force];
    return [{ text, because: await lastWarning(subject, reader), repairs }];
  },
};

function nodeOf({ live }: ExistingObject): string | undefined {
  return textAt(live, 'spec', 'nodeName');
}

function isAboutVolumes({ next }: StuckCause, trouble: PodTrouble | undefined): boolean {
  return next?.object.type === CLAIM && /volume/i.test(trouble?.message ?? '');
}

/** Whether an unmet need is what stops the pod. A pod that has started already got what it mounts. */
function explains(cause: NeedCause, subject: ExistingObject, trouble: PodTrouble | undefined): boolean {
  if (cause.need.role !== 'pods') return true;
  if (isPullSecret(cause)) return PULLING.test(trouble?.reason ?? '');
  const isPending = (textAt(subject.live, 'status', 'phase') ?? 'Pending') === 'Pending';
  return (isPending && !trouble?.restarts) || trouble?.reason === 'CreateContainerConfigError';
}

async function nodeCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[] | undefined> {
  const held = isTerminating(subject) ? 'does not go away' : 'is not ready';
  const hasEnded = textAt(subject.live, 'status', 'phase') === 'Failed' && !isTerminating(subject);
  const object = await reader.find({
    ...parseGroupKind('Node'),
    namespace: '',
    name: hasEnded ? '' : (nodeOf(subject) ?? ''),
  });
  if (!isPresent(object) || conditionOf(object.live, 'Ready')?.isTrue !== false) return undefined;
  return [until(held, { object, state: 'ready' }, { because: "Only that node's kubelet can run or stop it." })];
}

function ownCause(
  subject: ExistingObject,
  trouble: PodTrouble | undefined,
  warning: EventSummary | undefined,
): StuckCause {
  const { live } = subject;
  const say = (text: string, repair: Repair, because = describeEvent(warning)): StuckCause => ({
    text,
    because,
    repairs: [repair],
  });
  const gates = listAt(live, 'spec', 'schedulingGates').map((gate) => textAt(gate, 'name'));
  if (gates.length > 0)
    return say(
      `is held by the scheduling gate ${gates.join(', ')}`,
      safeRepair('Check the controller that lifts that gate.'),
    );
  const verdict = textAt(live, 'status', 'phase') === 'Failed' && textAt(live, 'status', 'message');
  if (verdict) return say(`has failed: ${quoted(verdict)}`, inspect(subject));
  if (trouble?.container === undefined) {
    if (trouble) {
      const help = 'Add a node that fits, or change the requests, selectors, affinity or tolerations of the pod.';
      return say(`cannot be scheduled: ${quoted(trouble.message)}`, safeRepair(help), '');
    }
    const phase = textAt(live, 'status', 'phase') ?? 'Pending';
    if (phase === 'Failed') return say('has failed', inspect(subject));
    if (phase === 'Running') return say(`is running but not Ready${readinessDetail(subject)}`, logs(subject));
    if (nodeOf(subject)) return say(`has not started on node ${nodeOf(subject)}`, inspect(subject));
    const scheduler = textAt(live, 'spec', 'schedulerName') ?? 'default-scheduler';
    return say(`has no node, and ${scheduler} has not looked at it`, safeRepair(`Check that ${scheduler} is running.`));
  }

  const text = `cannot run: ${quoted(trouble.message)}`;
  if (PULLING.test(trouble.reason))
    return say(
      text,
      safeRepair(`Check the name and tag of the image ${trouble.image}, and the credentials for its registry.`),
    );
  if (trouble.reason.startsWith('CreateContainer')) return say(text, inspect(subject));
  const { container, lastExit } = trouble;
  const memory = [trouble.reason, textAt(lastExit, 'reason')].includes('OOMKilled');
  const help = memory
    ? safeRepair(`Raise the memory limit of container ${container}, or make it use less.`)
    : logs(subject, '-c', container, ...(lastExit ? ['--previous'] : []));
  const exit = `It last ended with ${textAt(lastExit, 'reason') ?? 'Error'} (exit code ${numberAt(lastExit, 'exitCode')})`;
  const probe = warning?.reason.startsWith('BackOff') ? '' : describeEvent(warning);
  return say(text, help, sentences(lastExit ? `${exit}, and has restarted ${trouble.restarts} times.` : '', probe));
}

function readinessDetail({ live }: ExistingObject): string {
  const message = listAt(live, 'status', 'conditions').find((condition) => valueAt(condition, 'type') === 'Ready');
  return textAt(message, 'message') ? `: ${quoted(textAt(message, 'message')!)}` : '';
}

function logs(subject: ExistingObject, ...flags: string[]): Repair {
  const chosen = flags.length > 0 ? flags : ['--all-containers'];
  return safeRepair(`Read the log of ${fullNameOf(subject)}.`, 'logs', ...kubectlTarget(subject), ...chosen);
}
