// Objects of the size and mix that charts render. No pod is asked for, since the control plane has no kubelet.
import { createHash } from 'node:crypto';

const RBAC = 'rbac.authorization.k8s.io';

/** Text that is the same in every run, and compresses no better than a key does. */
function noise(seed: string, length: number): string {
  return createHash('shake256', { outputLength: length }).update(seed).digest('base64').slice(0, length);
}

function settings(seed: string, lines: number): string {
  const line = (_, index: number) => `upstream.${index}.url = https://${noise(seed + index, 8)}.example.com/v1/items\n`;
  return Array.from({ length: lines }, line).join('');
}

function podTemplate(name: string, labels: object) {
  const probe = (path: string) => ({ httpGet: { path, port: 'http' }, periodSeconds: 10, timeoutSeconds: 3 });
  const container = {
    name: 'server',
    image: `registry.example.com/shop/${name}:1.42.0`,
    args: ['--config=/etc/server/server.conf', '--listen=:8080', '--log-format=json'],
    ports: [{ name: 'http', containerPort: 8080 }],
    env: [
      { name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      { name: 'API_KEY', valueFrom: { secretKeyRef: { name, key: 'api-key' } } },
      ...Array.from({ length: 8 }, (_, index) => ({ name: `FEATURE_${index}`, value: `${index % 2 === 0}` })),
    ],
    livenessProbe: probe('/healthz'),
    readinessProbe: probe('/readyz'),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [{ name: 'config', mountPath: '/etc/server' }],
  };
  return {
    metadata: { labels, annotations: { 'checksum/config': noise(name, 64) } },
    spec: { serviceAccountName: name, containers: [container], volumes: [{ name: 'config', configMap: { name } }] },
  };
}

/** The ten objects of one service, 13 KB in all. The first five are enough to run it. */
export function serviceObjects(name: string) {
  const matchLabels = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/instance': 'shop' };
  const labels = { ...matchLabels, 'app.kubernetes.io/version': '1.42.0', 'app.kubernetes.io/part-of': 'shop' };
  const object = (apiVersion: string, kind: string, fields: object = {}, suffix = '') => ({
    apiVersion,
    kind,
    metadata: { name: name + suffix, labels },
    ...fields,
  });
  const backend = { service: { name, port: { name: 'http' } } };
  const rule = { host: `${name}.example.com`, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } };
  return [
    object('v1', 'ServiceAccount'),
    object('v1', 'ConfigMap', { data: { 'server.conf': settings(name, 30) } }),
    object('v1', 'Secret', { data: { 'api-key': btoa(noise(`${name} key`, 40)), 'tls.key': btoa(noise(name, 900)) } }),
    object('v1', 'Service', {
      spec: { selector: matchLabels, ports: [{ name: 'http', port: 80, targetPort: 'http' }] },
    }),
    object('apps/v1', 'Deployment', {
      spec: { replicas: 0, selector: { matchLabels }, template: podTemplate(name, labels) },
    }),
    object('v1', 'ConfigMap', { data: { 'routes.conf': settings(`${name} routes`, 80) } }, '-routes'),
    object(`${RBAC}/v1`, 'Role', {
      rules: [{ apiGroups: [''], resources: ['configmaps', 'endpoints'], verbs: ['get', 'list', 'watch'] }],
    }),
    object(`${RBAC}/v1`, 'RoleBinding', {
      roleRef: { apiGroup: RBAC, kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name }],
    }),
    object('networking.k8s.io/v1', 'Ingress', { spec: { rules: [rule] } }),
    object('networking.k8s.io/v1', 'NetworkPolicy', {
      spec: { podSelector: { matchLabels }, ingress: [{ ports: [{ port: 'http' }] }] },
    }),
  ];
}

/** A ConfigMap of 790 KB, as a dashboard or a schema is. */
export function largeObject(name: string) {
  const panels = settings(name, 14_500).slice(0, 790_000);
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { panels } };
}
