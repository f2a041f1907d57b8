import type { CliqueSettings } from '../cliques/controller/context.ts';
import { CLIQUES } from '../cliques/controller/controller.ts';
import { GROVE_CLIQUES } from '../cliques/grove/controller.ts';
import { GROUP } from '../controller-runtime/crd-schema.ts';
import type { Controller, PolicyRule } from '../controller-runtime/runtime.ts';
import { shardName, type Shard } from '../controller-runtime/shard.ts';
import type { JsonObject } from '../model/json.ts';
import { COMPOSITION_CRDS } from './api/composition-crds.ts';
import { startCompositions } from './compositions/start.ts';
import type { CompositionSettings } from './context/context.ts';
import { ARGO_CD } from './import/argocd.ts';
import { ENO } from './import/eno.ts';
import { FLUX } from './import/flux.ts';

/** The flags of all controllers together. They are defined in src/cli/options/controller.ts. */
export type ControllerSettings = CliqueSettings & CompositionSettings & ControllerChoice;

const COMPOSITIONS_CONTROLLER: Controller<CompositionSettings> = {
  definitions: COMPOSITION_CRDS,
  rules: [
    { apiGroups: [GROUP], resources: ['compositions'], verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'] },
    { apiGroups: [GROUP], resources: ['symphonies'], verbs: ['get', 'list', 'watch', 'patch'] },
    { apiGroups: [GROUP], resources: ['compositions/status', 'symphonies/status'], verbs: ['patch'] },
    { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['get', 'impersonate'] },
    // The ledgers.
    { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'watch', 'create', 'patch', 'delete'] },
    { apiGroups: [''], resources: ['pods'], verbs: ['list', 'watch', 'create', 'delete'] },
    // A WebSocket opens with a GET, and newer servers ask for `create` as well.
    { apiGroups: [''], resources: ['pods/exec'], verbs: ['get', 'create'] },
  ],
  clusterRules: [
    { apiGroups: [GROUP], resources: ['synthesizers'], verbs: ['list', 'watch'] },
    { apiGroups: [GROUP], resources: ['synthesizers/status'], verbs: ['patch'] },
  ],
  converters: [ENO, ARGO_CD, FLUX],
  start: startCompositions,
};

/** Several resource filters serve one namespace, and must not each make the same pods. */
function unlessFiltered(controller: Controller<CliqueSettings>): Controller<CliqueSettings> {
  return {
    ...controller,
    start: async (runtime, settings) => (runtime.shard.filter ? undefined : controller.start(runtime, settings)),
  };
}

export const CONTROLLERS: readonly Controller<ControllerSettings>[] = [
  unlessFiltered(CLIQUES),
  COMPOSITIONS_CONTROLLER,
];

/** The flags that decide which controllers run. */
export interface ControllerChoice {
  readonly serveGrove?: boolean;
}

export function controllersFor({ serveGrove }: ControllerChoice): readonly Controller<ControllerSettings>[] {
  return serveGrove ? [unlessFiltered(GROVE_CLIQUES), ...CONTROLLERS] : CONTROLLERS;
}

const PORT = 8080;
const RBAC = 'rbac.authorization.k8s.io';

interface InstallOptions extends ControllerChoice {
  readonly namespace: string;
  readonly image: string;
  readonly shard: Shard;
  /** Flags for `tideway controller`. */
  readonly args: readonly string[];
}

/** Everything that runs the controllers in a cluster, in an order that kubectl can apply. */
export function installManifests(options: InstallOptions): JsonObject[] {
  const { namespace, shard } = options;
  const name = shardName(shard);
  const controllers = controllersFor(options);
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
    ...controllers.flatMap((controller) => controller.policies ?? []),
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
