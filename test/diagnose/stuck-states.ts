// Manifests for stuck states, as JSON.
export const object = (apiVersion, kind, name, rest = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});

export const podSpec = (extra = {}, container = {}) => ({
  containers: [{ name: 'app', image: 'example.test/app:1', ...container }],
  ...extra,
});

export const deployment = (name, spec = podSpec(), replicas = 1, metadata = {}) => {
  const labels = { app: name };
  const template = { metadata: { labels }, spec };
  return object(
    'apps/v1',
    'Deployment',
    name,
    { spec: { replicas, selector: { matchLabels: labels }, template } },
    metadata,
  );
};

export const service = (name, app = name) =>
  object('v1', 'Service', name, { spec: { selector: { app }, ports: [{ port: 443 }] } });

export const claim = (name, spec = {}) =>
  object('v1', 'PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
  });

export const mounting = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

export function definition(group, kind, names = {}, version = 'v1') {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: version, served: true, storage: true, schema }];
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope: 'Namespaced', names: { kind, plural, ...names }, versions },
  });
}

/** An account, and its rights in the whole cluster. */
export function account(namespace, name, rules) {
  const [rbac, role] = ['rbac.authorization.k8s.io', `${namespace}-${name}`];
  return [
    object('v1', 'ServiceAccount', name, {}, { namespace }),
    object(`${rbac}/v1`, 'ClusterRole', role, { rules }),
    object(`${rbac}/v1`, 'ClusterRoleBinding', role, {
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: role },
      subjects: [{ kind: 'ServiceAccount', namespace, name }],
    }),
  ];
}

export const mayUpdate = (group, plural) => [{ apiGroups: [group], resources: [plural], verbs: ['update'] }];

/** It guards one namespace, and its Service is `guard` in that namespace. */
export function webhook(namespace, rule, extra = {}) {
  const hook = {
    name: `check.${namespace}.example.com`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { namespace, name: 'guard' } },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: [''], apiVersions: ['*'], ...rule }],
    ...extra,
  };
  return object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', namespace, { webhooks: [hook] });
}
