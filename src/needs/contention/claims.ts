// Which volumes only one pod, one node or one claim can have.
import { replicasOf } from '../../kube/rollout.ts';
import { domainsIn, HOSTNAME } from '../../kube/scheduling.ts';
import { claimPrefixesOf } from '../../kube/stateful-set.ts';
import { CLAIM, isRetained, STORAGE_CLASS } from '../../kube/volumes.ts';
import { listAt, recordAt, textAt, textsAt, valueAt } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { storageClassOf, suits } from '../kubernetes/volumes.ts';
import { revisionsOf } from './revisions.ts';

/** The drivers and classes whose volumes are on one node, so that each pod goes there, or are shared file systems. */
const NEVER_ATTACHED =
  /local|host-?path|lvm|zfs|directpv|no-provisioner|nfs|smb|cifs|cephfs|filesystem|efs|azure-?file|file\.csi|filestore|gluster|juicefs/i;

const MOST_ORDINALS = 100;

/** Returns the names of the claims that a workload's pods mount. Of a StatefulSet's own, those of its first pods do. */
export function claimNamesOf({ object, spec }: Workload): string[] {
  const named = listAt(spec, 'volumes').flatMap((volume) => textAt(volume, 'persistentVolumeClaim', 'claimName') ?? []);
  const length = Math.min(replicasOf(object), MOST_ORDINALS);
  return [
    ...named,
    ...claimPrefixesOf(object.body).flatMap((prefix) => Array.from({ length }, (_, at) => prefix + at)),
  ];
}

/** Returns the claim that a StatefulSet makes under a name. */
export function claimFromTemplate(set: KubeObject, name: string): KubeObject | undefined {
  const position = claimPrefixesOf(set.body).findIndex((prefix) => name.startsWith(prefix));
  const body = recordAt(set.body, 'spec', 'volumeClaimTemplates', position);
  return position < 0 ? undefined : { ...set, kind: CLAIM, type: CLAIM, name, body };
}

/** Says whether a claim serves one pod or one node at a time. It returns nothing if pods cannot compete for it. */
export function exclusivenessOf(builder: NeedsBuilder, claim: KubeObject): 'pod' | 'node' | undefined {
  const modes = textsAt(claim.body, 'spec', 'accessModes');
  if (modes.includes('ReadWriteOncePod')) return 'pod';
  if (modes.length === 0 || modes.some((mode) => mode !== 'ReadWriteOnce')) return undefined;

  const { index } = builder;
  const volumes = volumesFor(index, claim);
  const storageClass = storageClassOf(builder, claim);
  const attaches = (driver: string): boolean =>
    !NEVER_ATTACHED.test(driver) &&
    valueAt(index.find(claim, 'CSIDriver.storage.k8s.io', driver)[0]?.body, 'spec', 'attachRequired') !== false;
  const isAttached = ({ body }: KubeObject): boolean =>
    !['local', 'hostPath', 'nfs', 'cephfs', 'azureFile'].some((source) => valueAt(body, 'spec', source)) &&
    !textsAt(body, 'spec', 'accessModes').some((mode) => mode.endsWith('Many')) &&
    domainsIn(valueAt(body, 'spec', 'nodeAffinity', 'required'), HOSTNAME)?.length !== 1 &&
    attaches(textAt(body, 'spec', 'csi', 'driver') ?? '');
  if (volumes.length > 0) return volumes.every(isAttached) ? 'node' : undefined;
  const driver = textAt(storageClass?.body, 'provisioner') ?? textAt(claim.body, 'spec', 'storageClassName');
  return attaches(driver ?? '') ? 'node' : undefined;
}

/** Returns the volumes of the input to which a claim may be bound. */
function volumesFor(index: ObjectIndex, claim: KubeObject): readonly KubeObject[] {
  const name = textAt(claim.body, 'spec', 'volumeName');
  if (name) return index.find(claim, 'PersistentVolume', name);
  return index.within(claim, 'PersistentVolume').filter((volume) => suits(volume, claim));
}

/** A volume remembers the UID of its claim, so it binds to no other, even when that claim has gone. */
export function reboundVolumes(builder: NeedsBuilder): void {
  const { index, formerIndex } = builder;
  const claims = revisionsOf(builder, index.ofType(CLAIM));
  const volumeOf = (within: ObjectIndex, claim: KubeObject): string | undefined => {
    const volumes = volumesFor(within, claim).filter((volume) => within === formerIndex || !builder.isLeaving(volume));
    return textAt(claim.body, 'spec', 'volumeName') || (volumes.length === 1 ? volumes[0]!.name : undefined);
  };
  const leaving = claims.filter(({ after }) => !after).map(({ object }) => object);
  for (const { object: subject } of leaving.length > 0 ? claims.filter(({ before }) => !before) : []) {
    const name = volumeOf(index, subject);
    const holder =
      name && leaving.find((one) => one.cluster === subject.cluster && volumeOf(formerIndex, one) === name);
    if (!holder) continue;
    const [volume] = index.find(subject, 'PersistentVolume', name);
    const isNamed = !!(valueAt(subject.body, 'spec', 'volumeName') ?? valueAt(subject.body, 'spec', 'selector'));
    const className = textAt(subject.body, 'spec', 'storageClassName');
    const provisioner = textAt(index.find(subject, STORAGE_CLASS, className ?? '')[0]?.body, 'provisioner');
    const isStatic = className === '' || provisioner === 'kubernetes.io/no-provisioner';
    const claim = valueAt(volume?.body, 'spec', 'claimRef')
      ? `The new claimRef of PersistentVolume ${name} is taken to leave the old claim's UID in place.`
      : !isNamed && !isStatic && `No volume but PersistentVolume ${name} is taken to suit ${nameOf(subject)}.`;
    const fate = volume && !isRetained(volume.body) ? 'deleted with its data' : 'Released, and binds to no other claim';
    const because = `PersistentVolume ${name} is bound to ${nameOf(holder)}. When that goes, the volume is ${fate}.`;
    const advice = `keep the name of ${nameOf(holder)}. Or set the volume's reclaim policy to Retain, delete the old claim, and remove spec.claimRef from the volume.`;
    builder.contentions.push({
      ...{ subject, to: 'ready', holders: [], count: 1 },
      reason: {
        ...byKubernetes(because, { object: subject, path: ['spec', 'volumeName'] }),
        objects: [subject, holder, ...(volume ? [volume] : [])],
        code: 'already-taken',
        guess: claim ? { claim, settle: 'See `kubectl get persistentvolumes`.' } : undefined,
        contested: { advice },
      },
    });
  }
}
