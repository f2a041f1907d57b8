// What a snapshot keeps of each object. Only the fields that are named here leave the cluster.
import { compareText } from '../../model/collections.ts';
import { isRecord, recordAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { groupKindOf, typeOf } from '../../model/object.ts';
import { CRD } from '../crd.ts';
import { finalizersOf } from '../finalizers.ts';
import { RELEASE_NAME, RELEASE_RECORD } from '../helm-releases.ts';
import { typeOfLive, type LiveObject } from '../live-object.ts';
import { keysIn } from '../pod-keys.ts';
import { CLAIM, STORAGE_CLASS } from '../volumes.ts';
import { API_SERVICE, WEBHOOK_TYPES } from '../webhooks.ts';

/** One object of a snapshot. Its other fields are those of the object itself, such as a part of its `spec`. */
export type ObjectRecord = JsonObject & {
  name: string;
  namespace?: string;
  finalizers?: string[];
  /** Each is `Kind.group/name`. */
  owners?: string[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** The keys of a Secret or a ConfigMap. */
  keys?: string[];
  /** The release, Application, Kustomization or stack whose mark it bears. */
  deployedBy?: string;
};

export const INGRESS = 'Ingress.networking.k8s.io';
export const INGRESS_CLASS = 'IngressClass.networking.k8s.io';

export const TOPOLOGY_BINDINGS = ['ClusterTopologyBinding.tideway.dev', 'ClusterTopologyBinding.grove.io'];

const service = (at: string): string => `${at}.service.namespace ${at}.service.name ${at}.service.port`;

/** By type, the paths that are kept. A path goes through lists. A webhook's URL and conditions may hold credentials. */
const FIELDS = new Map(
  Object.entries({
    Secret: 'type immutable',
    ConfigMap: 'immutable',
    Service: `spec.type spec.selector spec.clusterIP spec.loadBalancerIP spec.healthCheckNodePort
      spec.ports.name spec.ports.protocol spec.ports.port spec.ports.targetPort spec.ports.nodePort`,
    [INGRESS]: `spec.ingressClassName spec.rules.host spec.rules.http.paths.path
      spec.rules.http.paths.backend.service.name spec.rules.http.paths.backend.service.port`,
    [INGRESS_CLASS]: 'spec.controller',
    [STORAGE_CLASS]: 'provisioner reclaimPolicy volumeBindingMode',
    [CLAIM]: 'spec.storageClassName spec.accessModes spec.volumeMode',
    Node: 'status.allocatable',
    ...Object.fromEntries(TOPOLOGY_BINDINGS.map((type) => [type, 'spec.levels.domain spec.levels.key'])),
    PersistentVolume: 'spec.storageClassName',
    ResourceQuota: 'spec.hard spec.scopes spec.scopeSelector status.used',
    LimitRange: 'spec.limits',
    'PriorityClass.scheduling.k8s.io': 'value',
    'RuntimeClass.node.k8s.io': 'handler',
    'Deployment.apps': 'spec.selector',
    'DaemonSet.apps': 'spec.selector',
    'StatefulSet.apps': 'spec.selector spec.serviceName spec.podManagementPolicy',
    'RoleBinding.rbac.authorization.k8s.io': 'roleRef.kind roleRef.name',
    'ClusterRoleBinding.rbac.authorization.k8s.io': 'roleRef.kind roleRef.name',
    [CRD]: `spec.group spec.scope spec.names.kind spec.names.plural spec.versions.name spec.versions.served
      spec.versions.storage ${service('spec.conversion.webhook.clientConfig')} status.storedVersions`,
    [API_SERVICE]: service('spec'),
    ...Object.fromEntries(
      WEBHOOK_TYPES.map((type) => [
        type,
        `webhooks.name webhooks.failurePolicy webhooks.matchPolicy webhooks.rules webhooks.namespaceSelector
        webhooks.objectSelector webhooks.matchConditions.name ${service('webhooks.clientConfig')}`,
      ]),
    ),
  }).map(([type, paths]) => [type, paths.split(/\s+/).map((path) => path.split('.'))]),
);

/** These come and go while nobody changes the cluster, and no manifest waits for one by name. */
const PASSING_TYPES = new Set(
  `Event Event.events.k8s.io Pod Node Endpoints ComponentStatus ReplicaSet.apps ControllerRevision.apps
  Lease.coordination.k8s.io LeaseCandidate.coordination.k8s.io EndpointSlice.discovery.k8s.io IPAddress.networking.k8s.io
  CSINode.storage.k8s.io CSIStorageCapacity.storage.k8s.io VolumeAttachment.storage.k8s.io ResourceSlice.resource.k8s.io
  CertificateSigningRequest.certificates.k8s.io`.split(/\s+/),
);
const PASSING_OWNERS = new Set(['Pod', 'Node', 'ReplicaSet.apps', 'CronJob.batch']);

const VALUED_ANNOTATIONS = /\/(ingress\.class|canary|is-default-class)$/;
const DEPLOYER_MARKS = [
  ['annotations', 'tideway.dev/stack', 'stack'],
  ['annotations', RELEASE_NAME, 'release'],
  ['annotations', 'argocd.argoproj.io/tracking-id', 'Application'],
  ['labels', 'kustomize.toolkit.fluxcd.io/name', 'Kustomization'],
  ['labels', 'app.kubernetes.io/instance', 'instance'],
] as const;

/** Says how much of a type a snapshot reads. */
export function detailOf(type: string): 'none' | 'metadata' | 'fields' {
  return PASSING_TYPES.has(type) ? 'none' : FIELDS.has(type) ? 'fields' : 'metadata';
}

/** Returns nothing for an object that a snapshot leaves out. */
export function recordOf(live: LiveObject): ObjectRecord | undefined {
  const type = typeOfLive(live);
  const { name, namespace, ownerReferences = [] } = live.metadata;
  const ownerTypes = ownerReferences.map((owner) => typeOf(groupKindOf(owner)));
  const finalizers = finalizersOf(live).sort();
  if (type === 'Secret' && RELEASE_RECORD.test(textAt(live, 'type') ?? '')) return undefined;
  if (finalizers.length === 0 && ownerTypes.some((owner) => PASSING_OWNERS.has(owner))) return undefined;
  const record = {
    namespace,
    name,
    finalizers,
    owners: ownerReferences.map((owner, index) => `${ownerTypes[index]}/${owner.name}`).sort(),
    deployedBy: type === INGRESS || type === 'Service' ? deployerMarkOf(live) : undefined,
    labels: type === 'Namespace' || type === 'Node' ? sorted(live.metadata.labels ?? {}) : undefined,
    annotations: annotationsOf(live, type),
    keys: type === 'Secret' || type === 'ConfigMap' ? keysIn(live, { usedAs: 'file' }).sort() : undefined,
    ...recordAt(picked(live, FIELDS.get(type) ?? [])),
  };
  return Object.fromEntries(Object.entries(record).filter(([, value]) => !isEmpty(value))) as ObjectRecord;
}

/** Gives a record the form of the object that it stands for. Each key of a Secret or a ConfigMap has an empty value. */
export function bodyOf(record: ObjectRecord, apiVersion: string, kind: string): JsonObject {
  const { name, namespace, finalizers, labels, annotations, keys, owners, deployedBy, ...fields } = record;
  const data = keys && { data: Object.fromEntries(keys.map((key) => [key, ''])) };
  const metadata = Object.entries({ name, namespace, finalizers, labels, annotations }).filter(([, value]) => value);
  return { ...fields, ...data, apiVersion, kind, metadata: Object.fromEntries(metadata) };
}

/** The names of an Ingress's annotations tell its controller. Their values may be snippets with credentials in them. */
function annotationsOf(live: LiveObject, type: string): JsonObject | undefined {
  if (![INGRESS, INGRESS_CLASS, STORAGE_CLASS].includes(type)) return undefined;
  const kept = Object.entries(live.metadata.annotations ?? {}).flatMap(([key, value]): [string, string][] =>
    VALUED_ANNOTATIONS.test(key) ? [[key, value]] : type === INGRESS && /ingress|nginx/.test(key) ? [[key, '']] : [],
  );
  return sorted(Object.fromEntries(kept));
}

function deployerMarkOf(live: LiveObject): string | undefined {
  return DEPLOYER_MARKS.flatMap(([field, key, what]) => {
    const value = textAt(live, 'metadata', field, key);
    return value ? `${what} ${value.split(':')[0]}` : [];
  })[0];
}

function picked(value: Json | undefined, paths: readonly (readonly string[])[]): Json | undefined {
  if (paths.some((path) => path.length === 0)) return value;
  if (Array.isArray(value)) return value.map((item) => picked(item, paths) ?? {});
  const fields: JsonObject = {};
  for (const field of new Set(paths.map(([first]) => first!))) {
    const inner = valueAt(value, field);
    const rest = paths.filter(([first]) => first === field).map((path) => path.slice(1));
    const kept = inner == null ? undefined : picked(inner, rest);
    if (!isEmpty(kept)) fields[field] = kept;
  }
  return fields;
}

function isEmpty(value: Json | undefined): boolean {
  return value === undefined || ((Array.isArray(value) || isRecord(value)) && Object.keys(value).length === 0);
}

function sorted(map: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(map).sort(([a], [b]) => compareText(a, b)));
}
