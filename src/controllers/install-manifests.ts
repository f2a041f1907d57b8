import type { Controller, PolicyRule } from '../controller-runtime/controller.ts';
import { shardName, type Shard } from '../controller-runtime/shard.ts';
import type { JsonObject } from '../model/json.ts';

const PORT = 8080;
const RBAC = 'rbac.authorization.k8s.io';

export interface InstallOptions {
  readonly namespace: string;
  readonly image: string;
  readonly shard: Shard;
  /** Flags for `tideway controller`. */
  readonly args: readonly string[];
}

type Installable = Omit<Controller<never>, 'converters' | 'start'>;

/** Everything that runs the controllers in a cluster, in an order that kubectl can apply. */
export function installManifests(controllers: readonly Installable[], options: InstallOptions): JsonObject[] {
  const { namespace, shard } = options;
  const name = shardName(shard);
  const rights = [
    ...controllers.flatMap((controller) => controller.rules),
    { apiGroups: [''], resources: ['events'], verbs: ['create'] },
  ];
  const clusterRights = controllers.flatMap((controller) => controller.clusterRules ?? []);
  const leases = { apiGroups: ['coordination.k8s.io'], resources: ['leases'] };
  // RBAC cannot limit a creation by name.
  const election = [
    { ...leases, verbs: ['create'] },
    { ...leases, verbs: ['get', 'patch'], resourceNames: [name] },
  ];
  const account = { kind: 'ServiceAccount', namespace, name };
  return [
    ...controllers.flatMap((controller) => controller.definitions),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } },
    ...grant(account, { namespace, name: `${name}-election` }, election),
    ...grant(account, { name }, shard.namespaces.length === 0 ? [...rights, ...clusterRights] : clusterRights),
    ...shard.namespaces.flatMap((watched) => grant(account, { namespace: watched, name }, rights)),
    deployment(name, options),
  ];
}

function grant(subject: JsonObject, metadata: { namespace?: string; name: string }, rules: PolicyRule[]): JsonObject[] {
  if (rules.length === 0) return [];
  const [apiVersion, kind] = [`${RBAC}/v1`, metadata.namespace ? 'Role' : 'ClusterRole'];
  const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects: [subject] },
  ];
}

function deployment(name: string, { namespace, image, args }: InstallOptions): JsonObject {
  const labels = { 'app.kubernetes.io/name': 'tideway', 'app.kubernetes.io/instance': name };
  const container = {
    name: 'controller',
    image,
    args: ['controller', `--namespace=${namespace}`, `--listen=:${PORT}`, ...args],
    ports: [{ name: 'http', containerPort: PORT }],
    livenessProbe: { httpGet: { path: '/healthz', port: 'http' }, timeoutSeconds: 5 },
    readinessProbe: { httpGet: { path: '/readyz', port: 'http' }, timeoutSeconds: 5, periodSeconds: 5 },
    resources: { requests: { cpu: '100m', memory: '256Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
  };
  const spread = { topologyKey: 'kubernetes.io/hostname', maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway' };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace, name, labels },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: name,
          // The pause container then reaps what git leaves behind, which Node.js as process 1 would not.
          shareProcessNamespace: true,
          securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
          topologySpreadConstraints: [{ ...spread, labelSelector: { matchLabels: labels } }],
          containers: [container],
          volumes: [{ name: 'tmp', emptyDir: {} }],
        },
      },
    },
  };
}
