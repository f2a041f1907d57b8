// The objects that random histories declare: a short description of each, and the manifest that it stands for.

/** The names that keep one history apart from the others on its cluster. */
export interface Names {
  /** The stack's namespace, which also names its cluster-scoped objects. */
  home: string;
  /** A second Namespace, which the stack may declare. */
  data: string;
  /** The API group of Widget, whose CRD the stack may declare. */
  widgets: string;
  /** The API group of Gadget, whose CRD someone else installs. */
  gadgets: string;
}

export function namesFor(home: string): Names {
  return { home, data: `${home}-data`, widgets: `w.${home}.example.com`, gadgets: `g.${home}.example.com` };
}

/** The versions of a CRD. `*` marks the storage version, and `-` one that is not served. */
export const VERSION_SETS = ['v1*', 'v1* v2', 'v1* v2-', 'v1 v2*', 'v1- v2*'];

export interface Item {
  kind: string;
  name: string;
  /** It lives in the second Namespace. */
  isInData?: boolean;
  /** Goes into a field that may change. */
  value: number;
  /** Goes into a field that may not. */
  fixed: number;
  keep?: 'tideway' | 'helm';
  recreate?: boolean;
  /** The server refuses the manifest, whether or not the object exists. */
  isInvalid?: boolean;
  /** The delete policy of a Helm hook. */
  hookPolicy?: string;
  hookEvents?: string;
  /** Its pod fails. */
  fails?: boolean;
  /** A ConfigMap that is `immutable`. */
  isImmutable?: boolean;
  replicas?: number;
  /** A StatefulSet's first ordinal. */
  start?: number;
  /** Its claim template has a keep annotation. */
  keepsClaims?: boolean;
  whenDeleted?: string;
  whenScaled?: string;
  /** One of `VERSION_SETS`. */
  versions?: string;
  /** The API version of a custom resource. */
  version?: string;
}

/** What a chart fills with random text. The password has a key of its own, and the token shows only inside a text. */
export const GENERATED = { password: '@password@', token: '@token@' };
export const FAILING_IMAGE = 'fails:1';

const KEEP = { tideway: { 'tideway.dev/keep': 'true' }, helm: { 'helm.sh/resource-policy': 'keep' } };

export const claimSpec = (size = 1) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: `${size}Gi` } },
});

export function servedIn(versions: string): string[] {
  return versions.split(' ').flatMap((version) => (version.endsWith('-') ? [] : version.slice(0, 2)));
}

export function crdOf(group: string, kind: string, versions: string) {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: versions.split(' ').map((version) => ({
        name: version.slice(0, 2),
        served: !version.endsWith('-'),
        storage: version.endsWith('*'),
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      })),
    },
  };
}

export function manifestOf(item: Item, names: Names): any {
  const { metadata, ...body } = BODIES[item.kind](item, names);
  const annotations = {
    'example.com/value': String(item.value),
    ...(item.keep && KEEP[item.keep]),
    ...(item.recreate && { 'tideway.dev/recreate': 'true' }),
    ...(item.hookEvents && { 'helm.sh/hook': item.hookEvents }),
    ...(item.hookPolicy && { 'helm.sh/hook-delete-policy': item.hookPolicy }),
    // No volume is ever bound to a claim here.
    ...(item.kind === 'PersistentVolumeClaim' && { 'tideway.dev/ready-when': 'true' }),
  };
  const namespace = item.isInData ? { namespace: names.data } : {};
  return { kind: item.kind, ...body, metadata: { name: item.name, ...namespace, ...metadata, annotations } };
}

function podsOf({ name, value, isInvalid }: Item, app = name) {
  return {
    selector: { matchLabels: { app: isInvalid ? 'other' : app } },
    template: { metadata: { labels: { app } }, spec: { containers: [{ name: 'app', image: `app:${value}` }] } },
  };
}

const custom = (group: string, { version, value }: Item) => ({
  apiVersion: `${group}/${version}`,
  spec: { size: value, caBundle: btoa(`ca-${value}`) },
});

const BODIES: Record<string, (item: Item, names: Names) => any> = {
  ConfigMap: ({ value, fixed, isImmutable, isInvalid }) => ({
    apiVersion: 'v1',
    ...(isImmutable && { immutable: true }),
    data: {
      ...(isImmutable
        ? { setting: `s${fixed}` }
        : { setting: `s${value}`, caBundle: `ca${value}`, 'tls.caBundle': 'ca' }),
      ...(isInvalid && { 'not a key': 'x' }),
    },
  }),
  Secret: ({ value }) => ({
    apiVersion: 'v1',
    stringData: {
      password: GENERATED.password,
      url: `postgres://app:${GENERATED.password}@db-${value}.example.com/app`,
      config: `host = db-${value}.example.com\ntoken = ${GENERATED.token}\n`,
      user: `user-${value}`,
    },
  }),
  PersistentVolumeClaim: ({ fixed }) => ({ apiVersion: 'v1', spec: { ...claimSpec(), storageClassName: `c${fixed}` } }),
  Deployment: (item) => ({
    apiVersion: 'apps/v1',
    spec: { replicas: item.replicas, ...podsOf(item, `${item.name}-${item.fixed}`) },
  }),
  StatefulSet: (item) => ({
    apiVersion: 'apps/v1',
    spec: {
      replicas: item.replicas,
      ordinals: item.start ? { start: item.start } : undefined,
      serviceName: 'db',
      podManagementPolicy: 'Parallel',
      persistentVolumeClaimRetentionPolicy: { whenDeleted: item.whenDeleted, whenScaled: item.whenScaled },
      ...podsOf(item),
      volumeClaimTemplates: [
        {
          metadata: { name: 'data', annotations: item.keepsClaims ? KEEP.tideway : undefined },
          spec: claimSpec(item.fixed),
        },
      ],
    },
  }),
  Job: ({ fixed, fails }) => ({
    apiVersion: 'batch/v1',
    spec: {
      backoffLimit: 0,
      template: {
        spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: fails ? FAILING_IMAGE : `job:${fixed}` }] },
      },
    },
  }),
  Namespace: (_, { data }) => ({ apiVersion: 'v1', metadata: { name: data } }),
  CustomResourceDefinition: ({ versions }, { widgets }) => crdOf(widgets, 'Widget', versions!),
  Widget: (item, { widgets }) => custom(widgets, item),
  Gadget: (item, { gadgets }) => custom(gadgets, item),
  // With no rules, the webhook is never called.
  ValidatingWebhookConfiguration: ({ name, value }, { home }) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    metadata: { name: `${home}-${name}` },
    webhooks: [
      {
        name: 'check.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Ignore',
        clientConfig: { service: { namespace: home, name: 'webhook' }, caBundle: btoa(`ca-${value}`) },
      },
    ],
  }),
};
