import {
  anyRecord,
  CONDITIONS,
  count,
  definition,
  flag,
  keyedBy,
  list,
  OBSERVED_GENERATION,
  record,
  rules,
  text,
  textMap,
  time,
} from '../../controller-runtime/crd-schema.ts';
import { DATA_TYPES } from '../../deployers/tideway/annotations.ts';
import type { JsonObject } from '../../model/json.ts';

const DNS_NAME = '^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$';
const NAME = text({ minLength: 1, maxLength: 253 });
const NAMESPACE = text({ maxLength: 63, pattern: '^([a-z0-9]([a-z0-9-]*[a-z0-9])?)?$' });
const OBJECT_NAME = text({ maxLength: 253, pattern: DNS_NAME });
const REFERENCE = record({ name: NAME, namespace: NAMESPACE }, { required: ['name'] });
const LONG = { type: 'integer', format: 'int64' };

function duration(byDefault: string, description: string): JsonObject {
  return text({ default: byDefault, description, maxLength: 32, pattern: '^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$' });
}

const BINDINGS = list(record({ key: NAME, resource: REFERENCE }, { required: ['key', 'resource'] }), {
  description: "The objects that fill the Synthesizer's refs.",
});

function variables(maxItems: number): JsonObject {
  const name = text({ maxLength: 100, pattern: '^[a-zA-Z_][a-zA-Z0-9_.-]*$' });
  return list(record({ name, value: text() }, { required: ['name'] }), { maxItems });
}

/** The fields that a Symphony copies unchanged to its Compositions. */
const SHARED_SPEC_FIELDS = {
  serviceAccountName: {
    ...OBJECT_NAME,
    description: 'The account that reads and writes for it; `default` by default.',
  },
  targetNamespace: { ...NAMESPACE, description: 'Where objects that name no namespace go; its own by default.' },
  kubeConfig: record(
    { secretRef: record({ name: OBJECT_NAME, key: NAME }, { required: ['name'] }) },
    { required: ['secretRef'], description: 'A kubeconfig for the cluster that the objects go to.' },
  ),
  adopt: flag({ description: 'Take over objects that already exist.' }),
  allowDelete: list(text({ enum: DATA_TYPES.map((type) => type.split('.')[0]!) }), {
    description: 'The kinds that may be pruned although they hold data.',
  }),
  suspend: flag({ description: 'Neither synthesize, apply nor repair.' }),
};

const STAYS_IN_ITS_CLUSTER = {
  'kubeConfig cannot be added or removed, since the objects would stay behind in the other cluster':
    'has(self.kubeConfig) == has(oldSelf.kubeConfig)',
};

export const SYNTHESIZER_SPEC = record(
  {
    image: text({ minLength: 1 }),
    command: list(text(), { default: ['synthesize'], minItems: 1 }),
    execTimeout: duration('30s', 'How long the command may run.'),
    podTimeout: duration('2m', 'How long the pod may live, pulling the image included.'),
    refs: list(
      record(
        {
          key: NAME,
          resource: record(
            { group: text(), version: text(), kind: NAME, name: text(), namespace: NAMESPACE },
            { required: ['kind'] },
          ),
          defer: flag({ description: 'Its changes obey the cooldown.' }),
          optional: flag(),
        },
        { required: ['key', 'resource'] },
      ),
      { ...keyedBy('key'), maxItems: 200 },
    ),
    podOverrides: record({ labels: textMap(), annotations: textMap(), resources: anyRecord(), affinity: anyRecord() }),
    rollout: record({
      batchSize: {
        'x-kubernetes-int-or-string': true,
        description: 'How many Compositions take a change at once; 10% by default.',
        ...rules({
          'write a number from 1, or a percentage':
            "type(self) == int ? self > 0 : self.matches('^(100|[1-9][0-9]?)%$')",
        }),
      },
    }),
  },
  {
    required: ['image'],
    ...rules({
      'execTimeout must be above zero, and at most podTimeout':
        "duration(self.execTimeout) > duration('0s') && duration(self.execTimeout) <= duration(self.podTimeout)",
    }),
  },
);

const LABEL_SELECTOR = record({
  matchLabels: textMap(),
  matchExpressions: list(
    record(
      { key: text(), operator: text({ enum: ['In', 'NotIn', 'Exists', 'DoesNotExist'] }), values: list(text()) },
      { required: ['key', 'operator'] },
    ),
  ),
});

const SECRET_REF = record({ name: OBJECT_NAME }, { required: ['name'] });

function interval(byDefault: string, description: string): JsonObject {
  return {
    ...duration(byDefault, description),
    ...rules({ 'it must be at least 1s': "duration(self) >= duration('1s')" }),
  };
}

const GIT_REPOSITORY_FIELDS = {
  url: text({ minLength: 1, maxLength: 2048 }),
  ref: text({ default: 'HEAD', minLength: 1, description: 'A branch, a tag, a range of versions or a commit.' }),
  secretRef: SECRET_REF,
};

const VALUES_REFERENCE = record(
  {
    kind: text({ enum: ['Secret', 'ConfigMap'] }),
    name: OBJECT_NAME,
    valuesKey: { ...NAME, default: 'values.yaml' },
    targetPath: { ...NAME, description: 'Set this one value, as --set does, instead of reading a values file.' },
    literal: flag({ description: 'The value for targetPath is a text, whatever it holds.' }),
    optional: flag(),
  },
  { required: ['kind', 'name'] },
);

const RELEASE_FIELDS = {
  releaseName: text(),
  valueFiles: list(text()),
  valuesFrom: list(VALUES_REFERENCE, { maxItems: 50, description: "Values from the Composition's namespace." }),
  values: anyRecord(),
  set: list(text()),
  skipCRDs: flag({ description: "Leave out the chart's crds/ folder." }),
};

const GIT = record(
  {
    ...GIT_REPOSITORY_FIELDS,
    path: text({ default: '.' }),
    interval: interval('1m', 'How often to look for a new commit.'),
    helm: record(RELEASE_FIELDS),
  },
  { required: ['url'] },
);

const CHART = record(
  {
    // Helm would hand any other scheme to a plugin.
    repository: text({
      maxLength: 2048,
      pattern: '^(https?|oci)://[^/@\\s]+(/\\S*)?$',
      description: "Without the chart's name.",
    }),
    name: text({ maxLength: 253, pattern: '^\\w[\\w.-]*(/\\w[\\w.-]*)*$' }),
    version: text({ maxLength: 128, description: 'A version, a range or an OCI digest; the newest by default.' }),
    interval: interval('5m', 'How often to look for a new version, and for a new commit of the values.'),
    secretRef: SECRET_REF,
    plainHTTP: flag({ description: 'Speak to an OCI registry without TLS.' }),
    git: record(GIT_REPOSITORY_FIELDS, { required: ['url'], description: 'Has the valueFiles that start with $git/.' }),
    ...RELEASE_FIELDS,
  },
  {
    required: ['repository', 'name'],
    ...rules({
      'plainHTTP and a digest go with an oci:// repository':
        "self.repository.startsWith('oci://') || !(has(self.plainHTTP) || has(self.version) && self.version.startsWith('sha256:'))",
    }),
  },
);

export const COMPOSITION_SPEC = record(
  {
    synthesizer: record(
      { name: NAME, labelSelector: LABEL_SELECTOR },
      rules({ 'give either name or labelSelector': 'has(self.name) != has(self.labelSelector)' }),
    ),
    git: GIT,
    chart: CHART,
    resources: list(anyRecord(), { description: 'Manifests.' }),
    bindings: BINDINGS,
    synthesisEnv: variables(500),
    dependsOn: list(REFERENCE, { maxItems: 50, description: 'Compositions that come up before it and outlive it.' }),
    allowEmpty: flag({ description: 'Let a commit or a chart with no objects prune everything.' }),
    ...SHARED_SPEC_FIELDS,
  },
  rules({
    'give exactly one of synthesizer, git, chart and resources':
      '(has(self.synthesizer) ? 1 : 0) + (has(self.git) ? 1 : 0) + (has(self.chart) ? 1 : 0) + (has(self.resources) ? 1 : 0) == 1',
    'bindings and synthesisEnv go with a synthesizer':
      'has(self.synthesizer) || !(has(self.bindings) || has(self.synthesisEnv))',
    ...STAYS_IN_ITS_CLUSTER,
  }),
);

const INPUT_REVISIONS = list(
  record({
    ...{ key: text(), source: text(), resourceVersion: text(), revision: LONG },
    ...{ synthesizerGeneration: LONG, compositionGeneration: LONG, ignoreSideEffects: flag() },
  }),
);

/** The status is atomic: it has one writer, and tracking the owner of each field is expensive for the API server. */
const ATOMIC = { 'x-kubernetes-map-type': 'atomic' };

const SYNTHESIS = record(
  {
    ...{ uuid: text(), trigger: text(), attempts: count(), deferred: flag(), inBatch: flag() },
    ...{ observedCompositionGeneration: LONG, observedSynthesizerGeneration: LONG, synthesizerUID: text() },
    ...{ initialized: time(), synthesized: time(), reconciled: time(), ready: time(), canceled: time() },
    ...{ commit: text(), chartVersion: text(), inputRevisions: INPUT_REVISIONS, revision: LONG, checksum: text() },
    resourceSlices: list(record({ name: text() }), { description: "The ledger's Secrets." }),
    results: list(record({ message: text(), severity: text(), tags: textMap() })),
  },
  ATOMIC,
);

const OBJECT_WITH_REASON = record({ group: text(), kind: text(), namespace: text(), name: text(), reason: text() });

const COMPOSITION_STATUS = record({
  observedGeneration: OBSERVED_GENERATION,
  simplified: record({ status: text(), error: text() }, ATOMIC),
  conditions: list(CONDITIONS.items as JsonObject),
  inFlightSynthesis: SYNTHESIS,
  currentSynthesis: SYNTHESIS,
  previousSynthesis: SYNTHESIS,
  inputRevisions: INPUT_REVISIONS,
  dependencyStatus: record({
    blocked: flag(),
    reason: text(),
    blockedBy: list(record({ name: text(), namespace: text(), reason: text() })),
  }),
  resources: record({ total: count(), reconciled: count(), ready: count(), failed: count() }, ATOMIC),
  waitingFor: list(OBJECT_WITH_REASON),
  unverified: list(OBJECT_WITH_REASON, { description: 'The first objects whose status could not be read.' }),
  shards: anyRecord({ description: 'The status of each resource filter.' }),
});

const VARIATION = record(
  {
    synthesizer: record({ name: NAME }, { required: ['name'] }),
    bindings: BINDINGS,
    synthesisEnv: variables(25),
    labels: textMap({ description: 'An empty value removes the key.' }),
    annotations: textMap({ description: 'An empty value removes the key.' }),
    optional: flag({ description: "Leave it out of the Symphony's status." }),
    dependsOn: list(record({ synthesizer: NAME }, { required: ['synthesizer'] }), { maxItems: 50 }),
  },
  { required: ['synthesizer'] },
);

export const SYMPHONY_SPEC = record(
  {
    variations: list(VARIATION, { maxItems: 500 }),
    bindings: BINDINGS,
    synthesisEnv: variables(50),
    ...SHARED_SPEC_FIELDS,
  },
  rules(STAYS_IN_ITS_CLUSTER),
);

function column(name: string, jsonPath: string, more?: JsonObject): JsonObject {
  return { name, type: 'string', jsonPath, ...more };
}

export const COMPOSITION_CRDS = [
  definition({
    kind: 'Synthesizer',
    description: 'A program that turns inputs into manifests.',
    scope: 'Cluster',
    spec: SYNTHESIZER_SPEC,
    status: record({
      observedGeneration: OBSERVED_GENERATION,
      compositions: count(),
      updated: count(),
      conditions: CONDITIONS,
    }),
    columns: [
      column('Image', '.spec.image'),
      column('Compositions', '.status.compositions', { type: 'integer' }),
      column('Updated', '.status.updated', { type: 'integer' }),
      column('Rollout', '.status.conditions[?(@.type=="RolledOut")].reason'),
    ],
  }),
  definition({
    kind: 'Composition',
    description: 'A stack that the controller keeps as its source declares it.',
    spec: COMPOSITION_SPEC,
    status: COMPOSITION_STATUS,
    columns: [
      column('Synthesizer', '.spec.synthesizer.name'),
      column('Status', '.status.simplified.status'),
      column('Ready', '.status.resources.ready', { type: 'integer' }),
      column('Objects', '.status.resources.total', { type: 'integer' }),
      column('Error', '.status.simplified.error'),
      column('Commit', '.status.currentSynthesis.commit', { priority: 1 }),
      column('Chart', '.status.currentSynthesis.chartVersion', { priority: 1 }),
      column('Message', '.status.conditions[?(@.type=="Ready")].message', { priority: 1 }),
    ],
  }),
  definition({
    kind: 'Symphony',
    description: 'One Composition for each of several Synthesizers, with shared inputs.',
    spec: SYMPHONY_SPEC,
    status: record({
      observedGeneration: OBSERVED_GENERATION,
      ...{ synthesized: time(), reconciled: time(), ready: time() },
      conditions: CONDITIONS,
    }),
    columns: [
      column('Status', '.status.conditions[?(@.type=="Ready")].reason'),
      column('Message', '.status.conditions[?(@.type=="Ready")].message'),
    ],
  }),
];
