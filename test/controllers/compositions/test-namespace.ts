// A namespace with an account that may do anything, and short ways to write and read what is in it.
import { setTimeout as sleep } from 'node:timers/promises';
import { addressOf, cluster, eventually, freshName, freshNamespace, plane } from '../../control-plane/live.ts';
import { install } from '../../controller-runtime/install-controller.ts';

export const API = 'tideway.dev/v1alpha1';
const RBAC = 'rbac.authorization.k8s.io/v1';
const VERSIONS = {
  ...{ Composition: API, Synthesizer: API, Symphony: API, Deployment: 'apps/v1', Job: 'batch/v1' },
  ...{ Role: RBAC, RoleBinding: RBAC, ClusterRoleBinding: RBAC, CustomResourceDefinition: 'apiextensions.k8s.io/v1' },
};
export const HOLD = 'example.com/hold';

/** Installs a shard that serves only the Compositions of one test file, under the RBAC that `manifests` prints. */
export async function installShard(flags: string[] = [], shard = freshName('shard')) {
  const always = [`--selector=shard=${shard}`, '--runner=process', '--rollout-cooldown=0s'];
  const installed = await install(plane.kubeconfig, shard, [...always, ...flags]);
  return { ...installed, stage: (options?: { rules?: object[]; namespace?: string }) => stage({ shard }, options) };
}

export type Shard = Awaited<ReturnType<typeof installShard>>;

export function eno(annotations: Record<string, unknown>) {
  return Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`eno.azure.io/${key}`, String(value)]));
}

export function configMap(
  name: string,
  data: object = {},
  enoAnnotations: Record<string, unknown> = {},
  metadata = {},
) {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, annotations: eno(enoAnnotations), ...metadata },
    data,
  };
}

/** Ready once someone writes `go` into it. */
export function gate(name: string, enoAnnotations = {}) {
  return configMap(name, {}, { readiness: 'has(self.data.go)', ...enoAnnotations });
}

export function deployment(name: string, pod = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'none' }], ...pod } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas: 0, selector: { matchLabels: labels }, template },
  };
}

export function resourceList(items: object[], results?: object[]): string {
  return JSON.stringify({ apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList', items, results });
}

/** Checks for a while that something stays as it is. */
export async function stays(check: () => Promise<unknown>, milliseconds = 1200): Promise<void> {
  await check();
  await sleep(milliseconds);
  await check();
}

export async function stage(
  labels: object,
  { rules, namespace: given }: { rules?: object[]; namespace?: string } = {},
) {
  const namespace = given ?? (await freshNamespace('comp'));
  const at = (kind: string, name: string, version = VERSIONS[kind] ?? 'v1') =>
    addressOf(version, kind, namespace, name);
  const put = async (object) =>
    cluster.apply(await at(object.kind, object.metadata.name, object.apiVersion), object, {
      manager: 'test',
      force: true,
    });
  const get = async (kind: string, name: string, version?: string) => cluster.get(await at(kind, name, version));
  const patch = async (kind: string, name: string, change) =>
    cluster.patch(await at(kind, name), change, { manager: 'someone' });
  const list = async (kind: string) => (await cluster.list({ type: (await at(kind, '')).type, namespace })).items;
  const status = async (name: string) => (await get('Composition', name))?.status;
  const bind = (kind: string, roleKind: string, role: string) =>
    put({
      ...{ apiVersion: RBAC, kind, metadata: { name: namespace } },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: roleKind, name: role },
      subjects: [{ kind: 'ServiceAccount', namespace, name: 'default' }],
    });
  const grant = (granted: object[]) =>
    put({ apiVersion: RBAC, kind: 'Role', metadata: { name: 'tenant' }, rules: granted });
  if (rules) await Promise.all([grant(rules), bind('RoleBinding', 'Role', 'tenant')]);
  else await bind('ClusterRoleBinding', 'ClusterRole', 'cluster-admin');

  const compose = (name: string, spec: object, metadata: { labels?: object; annotations?: object } = {}) =>
    put({
      apiVersion: API,
      kind: 'Composition',
      metadata: { name, ...metadata, labels: { ...labels, ...metadata.labels } },
      spec,
    });
  const synthesizer = (script: string, spec = {}, name = namespace) =>
    put({
      apiVersion: API,
      kind: 'Synthesizer',
      metadata: { name },
      spec: { image: 'none', command: ['sh', '-c', script], ...spec },
    });
  /** Waits for a simplified status, at the present generation. */
  const reaches = (name: string, wanted: string, error?: RegExp) =>
    eventually(async () => {
      const { metadata, status } = await get('Composition', name);
      const isThere = status?.observedGeneration === metadata.generation && status.simplified.status === wanted;
      if (isThere && (!error || error.test(status.simplified.error))) return status;
      throw new Error(`${name} is not ${wanted} ${error ?? ''}: ${JSON.stringify(status, undefined, 1)}`);
    });
  const until = (what: string, test: () => Promise<unknown>) =>
    eventually(async () => (await test()) || Promise.reject(new Error(`Still waiting until ${what}`)));
  let printer: Promise<unknown> | undefined;

  return {
    ...{ namespace, labels, put, get, patch, list, status, grant, compose, synthesizer, reaches, until },
    remove: async (kind: string, name: string, options?) => cluster.delete(await at(kind, name), options),
    gone: (kind: string, name: string) => until(`${kind} ${name} is gone`, async () => !(await get(kind, name))),
    exists: (kind: string, name: string) => until(`${kind} ${name} exists`, () => get(kind, name)),
    open: (name: string) => patch('ConfigMap', name, { data: { go: 'yes' } }),
    release: (name: string) => patch('ConfigMap', name, { metadata: { finalizers: null } }),
    names: async () =>
      (await list('ConfigMap')).map(({ metadata }) => metadata.name).filter((name) => name !== 'kube-root-ca.crt'),
    events: async (reason: string) =>
      (await list('Event')).filter((event) => event.reason === reason).map(({ message }) => message),
    /** A Composition whose synthesizer prints these items, or this text. */
    async emit(name: string, output: object[] | string, spec = {}, metadata = {}) {
      await (printer ??= synthesizer('printf %s "$OUTPUT"'));
      const value = typeof output === 'string' ? output : resourceList(output);
      return compose(
        name,
        { synthesizer: { name: namespace }, synthesisEnv: [{ name: 'OUTPUT', value }], ...spec },
        metadata,
      );
    },
  };
}

export function versionOf(object): number {
  return Number(object.metadata.resourceVersion);
}
