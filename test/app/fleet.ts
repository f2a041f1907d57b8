// A GitOps repository in a common shape: each cluster has an Argo CD Application for every overlay and every release.
import { dump } from 'js-yaml';

export const FLEET_URL = 'https://example.com/acme/fleet.git';
const CHARTS = ['web', 'queue', 'store', 'proxy'];

export interface FleetSize {
  readonly clusters: number;
  /** Overlays in each cluster. */
  readonly apps: number;
  /** Releases in each cluster. */
  readonly releases: number;
}

interface Fleet {
  readonly files: Record<string, string>;
  /** For each source, the arguments of `kustomize build` or `helm template`. */
  readonly renders: { readonly tool: 'kustomize' | 'helm'; readonly args: string[] }[];
}

const yaml = (...documents: object[]): string => documents.map((one) => dump(one, { noRefs: true })).join('---\n');
const numbered = (prefix: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

export function fleet(size: FleetSize): Fleet {
  const [apps, releases] = [numbered('app', size.apps), numbered('service', size.releases)];
  const { files, renders }: Fleet = { files: { 'README.md': '# Fleet\n' }, renders: [] };
  const add = (folder: string, contents: Record<string, string>): void => {
    for (const [name, text] of Object.entries(contents)) files[`${folder}/${name}`] = text;
  };
  for (const name of CHARTS.slice(0, size.releases)) add(`charts/${name}`, chart(name));
  for (const name of apps) add(`apps/${name}/base`, base(name));
  for (const cluster of numbered('cluster', size.clusters)) {
    add(`clusters/${cluster}`, { 'root.yaml': application('root', 'argocd', { path: `clusters/${cluster}` }) });
    for (const name of apps) {
      const path = `apps/${name}/overlays/${cluster}`;
      add(path, overlay(name, cluster));
      add(`clusters/${cluster}`, { [`${name}.yaml`]: application(name, name, { path }, 2) });
      renders.push({ tool: 'kustomize', args: [path] });
    }
    releases.forEach((name, index) => {
      const [path, values] = [`charts/${CHARTS[index % CHARTS.length]}`, `values/${name}/${cluster}.yaml`];
      files[values] = yaml({ replicas: 2, host: `${name}.${cluster}.example.com`, settings: { cluster, name } });
      const source = { path, helm: { valueFiles: [`../../${values}`] } };
      add(`clusters/${cluster}`, { [`${name}.yaml`]: application(name, name, source, 1) });
      renders.push({ tool: 'helm', args: [name, path, `--namespace=${name}`, `--values=${values}`] });
    });
  }
  return { files, renders };
}

function application(name: string, namespace: string, source: object, wave = 0): string {
  return yaml({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: {
      name,
      namespace: 'argocd',
      annotations: { 'argocd.argoproj.io/sync-wave': `${wave}` },
      finalizers: ['resources-finalizer.argocd.argoproj.io'],
    },
    spec: {
      project: 'default',
      source: { repoURL: FLEET_URL, targetRevision: 'main', ...source },
      destination: { server: 'https://kubernetes.default.svc', namespace },
      syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
    },
  });
}

/** A service with its account, its settings and a way in. `name` may be a template's action. */
function workload(name: string, image: string, host: string): Record<string, object> {
  const labels = { 'app.kubernetes.io/name': name };
  const object = (apiVersion: string, kind: string, fields: object = {}): object => ({
    apiVersion,
    kind,
    metadata: { name, labels: { ...labels, 'app.kubernetes.io/part-of': 'fleet' } },
    ...fields,
  });
  const probe = (path: string): object => ({ httpGet: { path, port: 'http' }, periodSeconds: 10 });
  const container = {
    name: 'main',
    image,
    ports: [{ name: 'http', containerPort: 8080 }],
    envFrom: [{ configMapRef: { name } }],
    env: [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name, key: 'token' } } }],
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: probe('/ready'),
    livenessProbe: probe('/live'),
    securityContext: { runAsNonRoot: true, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
  const template = { metadata: { labels }, spec: { serviceAccountName: name, containers: [container] } };
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name, port: { name: 'http' } } } }];
  return {
    account: object('v1', 'ServiceAccount'),
    settings: object('v1', 'ConfigMap', { data: { LOG_LEVEL: 'info', HOST: host } }),
    secret: object('v1', 'Secret', { stringData: { token: 'not-a-real-token' } }),
    deployment: object('apps/v1', 'Deployment', { spec: { selector: { matchLabels: labels }, template } }),
    service: object('v1', 'Service', { spec: { selector: labels, ports: [{ name: 'http', port: 80 }] } }),
    ingress: object('networking.k8s.io/v1', 'Ingress', { spec: { rules: [{ host, http: { paths } }] } }),
  };
}

function base(name: string): Record<string, string> {
  const objects = Object.entries(workload(name, `example.com/${name}:1.0`, `${name}.example.com`));
  return {
    ...Object.fromEntries(objects.map(([file, object]) => [`${file}.yaml`, yaml(object)])),
    'kustomization.yaml': yaml({ resources: objects.map(([file]) => `${file}.yaml`) }),
  };
}

function overlay(name: string, cluster: string): Record<string, string> {
  return {
    'replicas.yaml': yaml({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec: { replicas: 2 } }),
    'kustomization.yaml': yaml({
      namespace: name,
      resources: ['../../base'],
      labels: [{ pairs: { cluster } }],
      images: [{ name: `example.com/${name}`, newTag: '1.1' }],
      patches: [{ path: 'replicas.yaml' }],
    }),
  };
}

function chart(name: string): Record<string, string> {
  const objects = Object.entries(workload('NAME_', 'IMAGE_', 'HOST_'));
  const templated = (object: object): string =>
    yaml(object)
      .replaceAll('NAME_', '{{ include "name" . }}')
      .replace('IMAGE_', '{{ .Values.image | quote }}')
      .replace('HOST_', '{{ .Values.host | quote }}')
      .replace(/^spec:\n(?= {2}selector:\n {4}matchLabels)/m, '$&  replicas: {{ .Values.replicas }}\n')
      .replace(/^data:\n/m, '$&  {{- toYaml .Values.settings | nindent 2 }}\n');
  return {
    ...Object.fromEntries(objects.map(([file, object]) => [`templates/${file}.yaml`, templated(object)])),
    'templates/_helpers.tpl': '{{- define "name" }}{{ .Release.Name | trunc 63 }}{{ end }}\n',
    'Chart.yaml': yaml({ apiVersion: 'v2', name, version: '1.0.0' }),
    'values.yaml': yaml({ replicas: 1, image: `example.com/${name}:1.0`, host: 'localhost', settings: { a: 'b' } }),
  };
}
