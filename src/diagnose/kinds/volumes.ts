import { finalizersOf } from '../../kube/finalizers.ts';
import { isOwnedBy } from '../../kube/live-object.ts';
import { CLAIM, STORAGE_CLASS, waitsForFirstConsumer } from '../../kube/volumes.ts';
import { textAt, valueAt } from '../../model/json.ts';
import { fullNameOf, identityIn, nameOf } from '../../model/object.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import { passing, untilGone, type Explainer, type CauseSeverity, type StuckCause } from '../causes/cause.ts';
import { inspect, removeFinalizer, safeRepair } from '../causes/repairs.ts';
import { unmetNeeds } from '../causes/unmet-needs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { isPresent, isTerminating, type ExistingObject, type ReadResult } from '../live/observed-object.ts';
import { eventsOf } from '../live/related-objects.ts';

const CLAIM_PROTECTION = 'kubernetes.io/pvc-protection';
const VOLUME_PROTECTION = 'kubernetes.io/pv-protection';

export const claimExplainer: Explainer = {
  async unready(subject, reader) {
    const needs = await unmetNeeds(subject, ['ready'], reader);
    if (needs.length > 0 || textAt(subject.live, 'status', 'phase') === 'Lost') return needs;
    const events = await eventsOf(subject, reader);
    const warning = events.find(({ isWarning }) => isWarning);
    const because = (warning ?? events[0])?.text;
    const say = (text: string, help: string, severity?: CauseSeverity): StuckCause[] => [
      { text: `is not bound: ${text}`, because, severity, repairs: [inspect(subject, help)] },
    ];
    const [name, volumeName] = ['storageClassName', 'volumeName'].map((field) => textAt(subject.live, 'spec', field));
    if (volumeName)
      return say(
        `PersistentVolume ${volumeName} has not taken it`,
        'Check that the volume is free and fits.',
        'warning',
      );
    if (!name)
      return say(
        'it has no storage class, and no volume fits it',
        'Make a storage class the default, or create a volume that fits.',
      );
    const storageClass = await reader.get(STORAGE_CLASS, name);
    const provisioner = textAt(storageClass?.live, 'provisioner') ?? `the provisioner of StorageClass ${name}`;
    if (await awaitsConsumer(subject, reader)) {
      const lazily = `StorageClass ${name} binds a claim only for its first consumer`;
      const [user] = await usersOf(subject, reader);
      if (!user) return say(`${lazily}, and no pod uses it`, `Start a pod that mounts ${fullNameOf(subject)}.`);
      const text = `is not bound until ${nameOf(user)} is given a node`;
      return [{ text, because: `${lazily}.`, next: { object: user, state: 'ready' } }];
    }
    if (provisioner === 'kubernetes.io/no-provisioner')
      return say(`no volume of StorageClass ${name} fits it`, `Create a PersistentVolume of class ${name}.`);
    return say(
      `${provisioner} has made no volume for it`,
      `Check that ${provisioner} is installed and running.`,
      passing(warning?.text),
    );
  },

  async terminating(subject, reader) {
    if (!finalizersOf(subject.live).includes(CLAIM_PROTECTION)) return [];
    const users = (await usersOf(subject, reader)).filter(({ live }) => textAt(live, 'spec', 'nodeName'));
    const volume = textAt(subject.live, 'spec', 'volumeName');
    const leaves = `Pods that still use it. ${volume ? `PersistentVolume ${volume} is released, and may be erased, under them.` : 'They cannot start again.'}`;
    const repairs = [removeFinalizer(subject, CLAIM_PROTECTION, leaves)];
    const because = `The finalizer ${CLAIM_PROTECTION} stays while a pod on a node uses it, even one that has finished.`;
    return untilGone(users, { because, repairs });
  },
};

export const volumeExplainer: Explainer = {
  async terminating(subject, reader) {
    const reference = valueAt(subject.live, 'spec', 'claimRef');
    const object = await reader.find(identityIn(reference, { kind: CLAIM }));
    const isBound = isPresent(object) && object.live.metadata.uid === textAt(reference, 'uid');
    if (!isBound || !finalizersOf(subject.live).includes(VOLUME_PROTECTION)) return [];
    const repairs = [
      safeRepair(`Leave it: ${nameOf(subject)} goes on working for as long as ${fullNameOf(object)} is there.`),
      removeFinalizer(subject, VOLUME_PROTECTION, `The disk behind it, and ${fullNameOf(object)} as Lost.`),
    ];
    const because = `The finalizer ${VOLUME_PROTECTION} stays while a claim is bound to it.`;
    return untilGone([object], { because, repairs });
  },
};

/** Whether a claim is unbound only because no pod that uses it has been given a node. */
export async function awaitsConsumer(object: ReadResult, reader: CachedReader): Promise<boolean> {
  if (object.type !== CLAIM || 'volume.kubernetes.io/selected-node' in object.annotations) return false;
  if (isTerminating(object) || textAt(object.live, 'spec', 'volumeName')) return false;
  const storageClass = await reader.get(STORAGE_CLASS, textAt(object.live, 'spec', 'storageClassName'));
  return waitsForFirstConsumer(storageClass?.live);
}

/** Finds the pods that mount a claim. */
async function usersOf(subject: ExistingObject, reader: CachedReader): Promise<ExistingObject[]> {
  const pods = await reader.listAll(['Pod'], { namespace: subject.namespace });
  const { needs } = findNeeds([subject, ...pods], { rules: [] });
  const mounting = new Set(
    needs.flatMap((need) => (need.subject === subject && need.to === 'delete' ? need.targets : [])),
  );
  // The claim of an ephemeral volume is owned by its pod, which does not name it.
  return pods.filter((pod) => mounting.has(pod) || isOwnedBy(subject.live, pod.live));
}
