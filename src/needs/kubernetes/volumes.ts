import { matchesLabelSelector } from '../../kube/label-selector.ts';
import { CLAIM, STORAGE_CLASS, waitsForFirstConsumer } from '../../kube/volumes.ts';
import { pushTo } from '../../model/collections.ts';
import { listAt, numberAt, textAt, valueAt } from '../../model/json.ts';
import { allOf, anyOf } from '../../model/need.ts';
import { nameOf, typeOf, type KubeObject } from '../../model/object.ts';
import { startsPodsNow, type Workload } from '../../model/workload.ts';
import { byKubernetes, referenceReason, type NeedsBuilder, type ReasonWording } from '../builder/needs-builder.ts';

const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const CLAIM_PROTECTED = byKubernetes('A claim is not removed while a pod uses it, even one that has finished.');
const VOLUME_PROTECTED = byKubernetes('A volume is not removed while a claim is bound to it.');
const MAY_BIND = byKubernetes('It may bind to that volume.');

export function volumeNeeds(builder: NeedsBuilder, mountedBy: Map<KubeObject, Workload[]>): void {
  addStatefulSetClaims(builder, mountedBy);
  for (const claim of builder.index.ofType(CLAIM)) {
    const users = mountedBy.get(claim) ?? [];
    bindingNeeds(builder, claim, users);
    const blockers = users
      .filter(startsPodsNow)
      .map(({ object }) => object)
      .filter(({ body }) => numberAt(body, 'spec', 'ttlSecondsAfterFinished') === undefined);
    builder.need({ subject: claim, to: 'delete', ...allOf(blockers, 'gone'), reason: CLAIM_PROTECTED });
  }
  for (const volume of builder.index.ofType('PersistentVolume')) {
    const name = textAt(volume.body, 'spec', 'claimRef', 'name') ?? '';
    const claims = builder.index.find(volume, CLAIM, name, textAt(volume.body, 'spec', 'claimRef', 'namespace'));
    builder.need({ subject: volume, to: 'delete', ...allOf(claims, 'gone'), reason: VOLUME_PROTECTED });
  }
}

function bindingNeeds(builder: NeedsBuilder, subject: KubeObject, users: readonly Workload[]): void {
  const refer = (type: string, because: ReasonWording, ...path: string[]): void => {
    const name = textAt(subject.body, 'spec', ...path);
    const reason = referenceReason(because, { object: subject, path: ['spec', ...path] });
    if (name) builder.refer({ subject, to: 'ready', state: 'exists', type, name, ...reason });
  };

  const volumeName = textAt(subject.body, 'spec', 'volumeName');
  if (volumeName) {
    refer('PersistentVolume', 'It binds to that volume alone.', 'volumeName');
    for (const volume of builder.index.find(subject, 'PersistentVolume', volumeName)) {
      builder.need({ subject: volume, to: 'delete', ...allOf([subject], 'gone'), reason: VOLUME_PROTECTED });
    }
    return;
  }
  const className = textAt(subject.body, 'spec', 'storageClassName');
  // A volume that is reserved for the claim binds at once, whatever the binding mode of the class.
  const isReserved = ({ body }: KubeObject): boolean => textAt(body, 'spec', 'claimRef', 'name') === subject.name;
  const staticVolumes = builder.index.within(subject, 'PersistentVolume').filter((volume) => suits(volume, subject));
  if (staticVolumes.length > 0)
    builder.need({ subject, to: 'ready', ...anyOf(staticVolumes, 'exists'), doubt: 'hint', reason: MAY_BIND });
  if (className === '' || builder.index.ofType('PersistentVolume').some(isReserved)) return;

  refer(STORAGE_CLASS, 'It provisions the volume.', 'storageClassName');
  refer(
    'VolumeAttributesClass.storage.k8s.io',
    (target) => `The volume is made with ${target}.`,
    'volumeAttributesClassName',
  );
  for (const source of ['dataSource', 'dataSourceRef']) {
    const group = textAt(subject.body, 'spec', source, 'apiGroup') ?? '';
    const kind = textAt(subject.body, 'spec', source, 'kind') ?? '';
    refer(typeOf({ group, kind }), (target) => `The volume is filled from ${target}.`, source, 'name');
  }

  const storageClass = storageClassOf(builder, subject);
  if (!storageClass) {
    const message = `The storage class of ${nameOf(subject)} is not in the input, and is taken to bind without waiting for a pod.`;
    builder.assume(`binding|${className ?? ''}`, { code: 'volume-binding', message, object: subject });
  }
  if (!storageClass || !waitsForFirstConsumer(storageClass.body)) return;
  const staying = users.filter(({ object }) => !builder.isLeaving(object));
  const consumers = staying.filter(startsPodsNow).map(({ object }) => object);
  const idle = staying.map(({ object }) => object);
  if (consumers.length === 0) builder.idleClaims.set(subject, idle);
  const reason = byKubernetes(`StorageClass ${storageClass.name} binds a claim only for its first consumer.`);
  builder.need({ subject, to: 'ready', ...anyOf(consumers, 'admitted'), survives: true, reason });
}

export function storageClassOf({ index, options }: NeedsBuilder, claim: KubeObject): KubeObject | undefined {
  const className = textAt(claim.body, 'spec', 'storageClassName');
  return [...index.within(claim, STORAGE_CLASS), ...(options.storageClasses ?? [])].find(({ name, annotations }) =>
    className === undefined ? annotations[DEFAULT_CLASS] === 'true' : name === className,
  );
}

export function suits({ body, labels }: KubeObject, claim: KubeObject): boolean {
  const reservedFor = textAt(body, 'spec', 'claimRef', 'name');
  if (reservedFor) return reservedFor === claim.name;
  const [own, wanted] = [body, claim.body].map((one) => textAt(one, 'spec', 'storageClassName') ?? '');
  return own === wanted && matchesLabelSelector(valueAt(claim.body, 'spec', 'selector'), labels);
}

/** A claim that is declared under the name a StatefulSet would give it is used by that StatefulSet. */
function addStatefulSetClaims({ index }: NeedsBuilder, mountedBy: Map<KubeObject, Workload[]>): void {
  const declared = index.ofType(CLAIM).length;
  for (const workload of declared > 0 ? index.workloads : []) {
    const { object } = workload;
    const replicas = Math.min(numberAt(object.body, 'spec', 'replicas') ?? 1, declared);
    for (const template of listAt(object.body, 'spec', 'volumeClaimTemplates')) {
      for (let ordinal = 0; ordinal < replicas; ordinal++) {
        const name = `${textAt(template, 'metadata', 'name')}-${object.name}-${ordinal}`;
        for (const claim of index.find(object, CLAIM, name)) pushTo(mountedBy, claim, workload);
      }
    }
  }
}
