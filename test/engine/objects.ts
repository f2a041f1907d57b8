// Small manifests for the engine's tests.
type Annotations = Record<string, string>;

export const wave = (number: number) => ({ 'argocd.argoproj.io/sync-wave': String(number) });
export const group = (number: number) => ({ 'eno.azure.io/readiness-group': String(number) });
/** For a ConfigMap that is ready when a test says so. */
export const GATED = { 'tideway.dev/ready-when': 'has(self.data.open)' };

export const READY = { 'tideway.dev/ready-when': 'true' };
export const KEEP = { 'tideway.dev/keep': 'true' };

export function object(apiVersion: string, kind: string, name: string, annotations: Annotations = {}, rest = {}): any {
  return { apiVersion, kind, metadata: { name, annotations }, ...rest };
}

export function configMap(name: string, annotations?: Annotations, data: Annotations = { key: 'value' }) {
  return object('v1', 'ConfigMap', name, annotations, { data });
}

export function service(name: string, annotations?: Annotations) {
  return object('v1', 'Service', name, annotations, { spec: { selector: { app: name }, ports: [{ port: 80 }] } });
}

export function deployment(name: string, annotations?: Annotations, podSpec = {}, spec = {}) {
  const template = {
    metadata: { labels: { app: name } },
    spec: { containers: [{ name, image: 'app:1' }], ...podSpec },
  };
  return object('apps/v1', 'Deployment', name, annotations, {
    spec: { selector: { matchLabels: { app: name } }, template, ...spec },
  });
}

export function job(name: string, annotations?: Annotations, spec = {}, image = 'task:1') {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name, image }] } };
  return object('batch/v1', 'Job', name, annotations, { spec: { backoffLimit: 0, template, ...spec } });
}

export function statefulSet(name: string, annotations?: Annotations, spec = {}, storage = '1Gi') {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim('', {}, storage).spec }];
  const set = deployment(
    name,
    { ...READY, ...annotations },
    {},
    { podManagementPolicy: 'Parallel', volumeClaimTemplates, ...spec },
  );
  return { ...set, kind: 'StatefulSet' };
}

export function claim(name: string, annotations?: Annotations, storage = '1Gi') {
  return object(
    'v1',
    'PersistentVolumeClaim',
    name,
    { ...READY, ...annotations },
    {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
    },
  );
}

export function definition(apiGroup: string, kind: string, annotations?: Annotations, hasStatus = false) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const column = { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' };
  const status = hasStatus && { subresources: { status: {} }, additionalPrinterColumns: [column] };
  const versions = [{ name: 'v1', served: true, storage: true, schema, ...status }];
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${apiGroup}`, annotations, {
    spec: { group: apiGroup, scope: 'Namespaced', names: { kind, plural }, versions },
  });
}

export function asYaml(objects: readonly unknown[]): string {
  return objects.map((each) => JSON.stringify(each, undefined, 1)).join('\n---\n');
}
