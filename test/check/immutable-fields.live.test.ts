// Holds the table of immutable fields against the API server: it must refuse exactly the changes that the table finds.
import { load } from 'js-yaml';
import { expect, it } from 'vitest';
import { hasStatus } from '../../src/cluster/port.ts';
import { immutableChanges } from '../../src/kube/immutable-fields.ts';
import type { JsonObject } from '../../src/model/json.ts';
import { splitApiVersion, typeOf } from '../../src/model/object.ts';
import { addressOf, cluster, freshName, freshNamespace } from '../control-plane/live.ts';

const namespace = await freshNamespace();
const pods = (label = 'a', more = '') =>
  `template: {metadata: {labels: {app: ${label}}}, spec: {containers: [{name: c, image: i}], ${more}}}`;
const selected = (label = 'a') => `selector: {matchLabels: {app: ${label}}}, ${pods(label)}`;
const claim = (fields: string) =>
  `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, ${fields}}`;
const volume = (fields: string) =>
  `spec: {accessModes: [ReadOnlyMany], capacity: {storage: 1Mi}, storageClassName: none, ${fields}}`;

/** `<a|b>` is `a` before and `b` after. */
const CHANGES = [
  ...['Deployment', 'DaemonSet', 'ReplicaSet', 'StatefulSet'].map(
    (kind) => `apps/v1 ${kind} spec: {${selected('<a|b>')}}`,
  ),
  `apps/v1 Deployment spec: {replicas: <0|1>, ${selected()}}`,
  `apps/v1 StatefulSet spec: {replicas: 0, serviceName: <a|b>, ${selected()}}`,
  `apps/v1 StatefulSet spec: {replicas: 0, podManagementPolicy: <OrderedReady|Parallel>, ${selected()}}`,
  `apps/v1 StatefulSet spec: {replicas: 0, <|podManagementPolicy: OrderedReady,> ${selected()}}`,
  ...['2Gi', '1024Mi'].map(
    (size) =>
      `apps/v1 StatefulSet spec: {replicas: 0, ${selected()}, volumeClaimTemplates: [{metadata: {name: v}, ${claim('').replace('1Gi', `<1Gi|${size}>`)}}]}`,
  ),
  `batch/v1 Job spec: {${pods('a', 'restartPolicy: <Never|OnFailure>')}}`,
  `batch/v1 Job spec: {${pods('a<|, more: b>', 'restartPolicy: Never')}}`,
  `batch/v1 Job spec: {completions: 1, completionMode: <NonIndexed|Indexed>, ${pods('a', 'restartPolicy: Never')}}`,
  `v1 Secret type: <Opaque|example.com/other>`,
  `v1 ConfigMap immutable: true, data: {a: <b|c>}`,
  `v1 ConfigMap data: {a: <b|c>}`,
  ...['storageClassName: <a|b>', 'volumeMode: <Block|Filesystem>', 'volumeName: <a|b>'].map(
    (field) => `v1 PersistentVolumeClaim ${claim(field)}`,
  ),
  ...['hostPath: {path: /<a|b>}', 'csi: {driver: a, volumeHandle: <a|b>}'].map(
    (field) => `v1 PersistentVolume ${volume(field)}`,
  ),
  `v1 ResourceQuota spec: {hard: {pods: "99"}, scopes: [<Terminating|NotTerminating>]}`,
  ...['RoleBinding', 'ClusterRoleBinding'].map(
    (kind) =>
      `rbac.authorization.k8s.io/v1 ${kind} roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: <a|b>}`,
  ),
  ...[
    'provisioner: <a|b>',
    'provisioner: a, parameters: {a: <b|c>}',
    'provisioner: a, reclaimPolicy: <Delete|Retain>',
    'provisioner: a, volumeBindingMode: <Immediate|WaitForFirstConsumer>',
  ].map((fields) => `storage.k8s.io/v1 StorageClass ${fields}`),
  `storage.k8s.io/v1 CSIDriver spec: {attachRequired: <true|false>}`,
  `scheduling.k8s.io/v1 PriorityClass value: <1|2>`,
  `node.k8s.io/v1 RuntimeClass handler: <a|b>`,
  `networking.k8s.io/v1 IngressClass spec: {controller: example.com/<a|b>}`,
];

it.concurrent.each(CHANGES)('%s', async (change) => {
  const [, apiVersion, kind, fields] = /^(\S+) (\S+) (.*)$/.exec(change)! as unknown as string[] as [
    string,
    string,
    string,
    string,
  ];
  const name = freshName();
  const [before, after] = ['$1', '$2'].map(
    (side) =>
      load(
        `{apiVersion: ${apiVersion}, kind: ${kind}, metadata: {name: ${name}}, ${fields.replace(/<(.*?)\|(.*?)>/g, side)}}`,
      ) as JsonObject,
  );
  const found = await addressOf(apiVersion, kind, namespace, name);
  const address = found.type.namespaced ? found : { ...found, namespace: '' };
  await cluster.apply(address, before!);
  const isRefused = await cluster.apply(address, after!).then(
    () => false,
    (error) => hasStatus(error, 422) || Promise.reject(error),
  );
  await cluster.delete(address);
  expect(immutableChanges(typeOf({ ...splitApiVersion(apiVersion), kind }), before!, after!).length > 0).toBe(
    isRefused,
  );
});
