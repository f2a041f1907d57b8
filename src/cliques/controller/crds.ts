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
import type { JsonObject } from '../../model/json.ts';
import { DNS_LABEL, type CliqueApi } from '../model/labels.ts';
import { ANY_ORDER, DEFAULT_TERMINATION_DELAY, EXPLICIT, IN_ORDER } from '../model/template.ts';
import { LONGEST_NAMES, MOST_CLIQUES } from '../model/validate.ts';
import { CLAIM_TEMPLATES, resourceSharing } from './sharing-schema.ts';
import { bindingCrd, KEEPS_CONSTRAINT, TOPOLOGY_CONSTRAINT } from './topology-crd.ts';

const MOST_REPLICAS = 10_000;
const MOST_GROUP_REPLICAS = 1000;

const NAME = text({ maxLength: LONGEST_NAMES, pattern: DNS_LABEL.source });
const NAMES = list(text({ maxLength: 63 }), { maxItems: MOST_CLIQUES });

/** Returns CEL rules that make the fields immutable, including whether they are set. */
function immutable(...fields: string[]): Record<string, string> {
  const rule = (field: string): string =>
    `has(self.${field}) ? has(oldSelf.${field}) && self.${field} == oldSelf.${field} : !has(oldSelf.${field})`;
  return Object.fromEntries(fields.map((field) => [`${field} cannot be changed`, rule(field)]));
}

function sameNames(field: string): string {
  const [now, before] = [`self.${field}`, `oldSelf.${field}`];
  const same = `size(${now}) == size(${before}) && ${now}.all(a, ${before}.exists(b, a.name == b.name))`;
  return `has(${now}) && has(${before}) ? ${same} : (!has(${now}) || size(${now}) == 0) && (!has(${before}) || size(${before}) == 0)`;
}

function autoscaling(most: number): JsonObject {
  return record(
    {
      minReplicas: count({ minimum: 1, description: 'By default, replicas.' }),
      maxReplicas: count({ minimum: 1, maximum: most }),
      metrics: list(anyRecord(), { description: 'As in a HorizontalPodAutoscaler of autoscaling/v2.' }),
    },
    { required: ['maxReplicas'], description: 'Makes one HorizontalPodAutoscaler for each replica of the set.' },
  );
}

/** The rules on the sizes of a clique or a group in the template. `replicas` and `quorum` are CEL. */
function sizeRules(replicas: string, quorum: string, config: string): Record<string, string> {
  const least = `(has(self.${config}.minReplicas) ? self.${config}.minReplicas : ${replicas})`;
  return {
    'minAvailable cannot exceed replicas': `${quorum} <= ${replicas}`,
    [`${config}.minReplicas cannot be below minAvailable`]: `!has(self.${config}) || ${least} >= ${quorum}`,
    [`${config}.maxReplicas must be at least replicas and minReplicas`]: `!has(self.${config}) || self.${config}.maxReplicas >= ${least} && self.${config}.maxReplicas >= ${replicas}`,
  };
}

const POD_SPEC = anyRecord({
  description: 'The spec of each pod.',
  required: ['containers'],
  properties: {
    containers: list(anyRecord(), { minItems: 1 }),
    schedulerName: text({ maxLength: 253 }),
    nodeName: text({ maxLength: 253, ...rules({ 'a gang is placed by the scheduler': "self == ''" }) }),
    topologySpreadConstraints: list(
      anyRecord(),
      rules({ 'topologySpreadConstraints is not supported': 'size(self) == 0' }),
    ),
  },
  ...rules(immutable('schedulerName')),
});

const quorumOf = (spec: string): string => `(has(${spec}.minAvailable) ? ${spec}.minAvailable : ${spec}.replicas)`;
/** Grove's webhook stores the default, which the manifest of a set that was taken over may leave out. */
const SAME_QUORUM = `!has(self.minAvailable) && !has(oldSelf.minAvailable) || ${quorumOf('self')} == ${quorumOf('oldSelf')}`;

function cliqueSpec(startsAfter: JsonObject, more: Record<string, string>): JsonObject {
  return record(
    {
      roleName: text({ minLength: 1, maxLength: 253 }),
      podSpec: POD_SPEC,
      replicas: count({ default: 1, maximum: MOST_REPLICAS }),
      minAvailable: count({
        minimum: 1,
        description: 'How many Ready pods let its dependents start, and keep its gang alive. By default, replicas.',
      }),
      startsAfter,
      autoScalingConfig: autoscaling(MOST_REPLICAS),
    },
    {
      required: ['roleName', 'podSpec'],
      ...rules({ ...immutable('roleName', 'startsAfter'), 'minAvailable cannot be changed': SAME_QUORUM, ...more }),
    },
  );
}

const GROUP_SPEC = {
  cliqueNames: { ...NAMES, minItems: 1 },
  replicas: count({ default: 1, maximum: MOST_GROUP_REPLICAS }),
  minAvailable: count({ minimum: 1, default: 1, description: 'How many of its replicas belong to the base gang.' }),
};

const AT_LEAST_ONE = '(self.replicas == 0 ? 1 : self.replicas)';

const CLIQUE_TEMPLATE = record(
  {
    name: NAME,
    labels: textMap(),
    annotations: textMap(),
    spec: cliqueSpec(
      { ...NAMES, description: `The cliques that start first. Read only under ${EXPLICIT}.` },
      sizeRules(AT_LEAST_ONE, `(has(self.minAvailable) ? self.minAvailable : ${AT_LEAST_ONE})`, 'autoScalingConfig'),
    ),
    resourceSharing: resourceSharing(),
    topologyConstraint: TOPOLOGY_CONSTRAINT,
  },
  { required: ['name', 'spec'], ...rules({ ...immutable('resourceSharing'), ...KEEPS_CONSTRAINT }) },
);

const GROUP_TEMPLATE = record(
  {
    name: NAME,
    annotations: textMap(),
    ...GROUP_SPEC,
    scaleConfig: autoscaling(MOST_GROUP_REPLICAS),
    resourceSharing: resourceSharing('childCliqueNames'),
    topologyConstraint: TOPOLOGY_CONSTRAINT,
  },
  {
    required: ['name', 'cliqueNames'],
    ...rules({
      ...immutable('cliqueNames', 'minAvailable', 'resourceSharing'),
      ...KEEPS_CONSTRAINT,
      ...sizeRules('self.replicas', 'self.minAvailable', 'scaleConfig'),
    }),
  },
);

const IS_KNOWN = 'self.cliques.exists(c, c.name == name)';

const SET_TEMPLATE = record(
  {
    cliques: list(CLIQUE_TEMPLATE, { minItems: 1, maxItems: MOST_CLIQUES, ...keyedBy('name') }),
    cliqueStartupType: text({ enum: [ANY_ORDER, IN_ORDER, EXPLICIT], default: ANY_ORDER }),
    podCliqueScalingGroups: list(GROUP_TEMPLATE, { maxItems: MOST_CLIQUES, ...keyedBy('name') }),
    terminationDelay: text({
      description: 'How long a gang may stay below minAvailable before it is recreated.',
      default: DEFAULT_TERMINATION_DELAY,
      maxLength: 32,
      pattern: String.raw`^(\d+(\.\d+)?(ms|s|m|h))+$`,
      ...rules({ 'terminationDelay must be above zero': "duration(self) > duration('0s')" }),
    }),
    priorityClassName: text({ description: 'For the PodGroups, not for the pods.' }),
    headlessServiceConfig: record({ publishNotReadyAddresses: flag({ default: true }) }),
    resourceClaimTemplates: CLAIM_TEMPLATES,
    resourceSharing: resourceSharing('childCliqueNames', 'childScalingGroupNames'),
    topologyConstraint: TOPOLOGY_CONSTRAINT,
  },
  {
    required: ['cliques'],
    ...rules({
      ...immutable('cliqueStartupType', 'resourceClaimTemplates', 'resourceSharing'),
      ...KEEPS_CONSTRAINT,
      'cliques cannot be added, removed or renamed': sameNames('cliques'),
      'scaling groups cannot be added, removed or renamed': sameNames('podCliqueScalingGroups'),
      'cliques that start in order cannot be reordered': `self.cliqueStartupType == '${ANY_ORDER}' || self.cliques.map(c, c.name) == oldSelf.cliques.map(c, c.name)`,
      'each clique needs a roleName of its own':
        'self.cliques.all(a, self.cliques.exists_one(b, a.spec.roleName == b.spec.roleName))',
      'startsAfter must name other cliques of this set': `self.cliqueStartupType != '${EXPLICIT}' || self.cliques.all(own, !has(own.spec.startsAfter) || own.spec.startsAfter.all(name, name != own.name && ${IS_KNOWN}))`,
      'cliqueNames must name cliques of this set': `!has(self.podCliqueScalingGroups) || self.podCliqueScalingGroups.all(group, group.cliqueNames.all(name, ${IS_KNOWN}))`,
    }),
  },
);

const STATUS = {
  observedGeneration: OBSERVED_GENERATION,
  conditions: CONDITIONS,
  lastErrors: list(record({ code: text(), description: text(), observedAt: time() })),
  replicas: count(),
  updatedReplicas: count(),
};
const UPDATE_TIMES = { updateStartedAt: time(), updateEndedAt: time() };
const CLIQUE_COUNTS = { updatedPodCliquesCount: count(), totalPodCliquesCount: count() };

const scale = (selector: string): JsonObject => ({
  specReplicasPath: '.spec.replicas',
  statusReplicasPath: '.status.replicas',
  labelSelectorPath: `.status.${selector}`,
});

function numbers(byTitle: Record<string, string>): JsonObject[] {
  return Object.entries(byTitle).map(([name, jsonPath]) => ({ name, type: 'integer', jsonPath }));
}

function conditionColumn(name: string, type: string, field = 'status', priority = 0): JsonObject {
  return { name, type: 'string', jsonPath: `.status.conditions[?(@.type=="${type}")].${field}`, priority };
}

const SIZE_COLUMNS = numbers({ MinAvail: '.spec.minAvailable', Replicas: '.spec.replicas' });
const PROGRESS_COLUMNS = numbers({ Scheduled: '.status.scheduledReplicas', Updated: '.status.updatedReplicas' });
const BREACH_COLUMN = conditionColumn('MinBreached', 'MinAvailableBreached', 'status', 1);

export const cliqueCrds = ({ group }: CliqueApi): JsonObject[] => [
  bindingCrd(group),
  definition({
    group,
    kind: 'PodCliqueSet',
    description: 'Groups of pods that are placed together and start in order.',
    shortNames: ['pcs'],
    root: rules({
      'the name must be a DNS label that starts with a letter': "self.metadata.name.matches('^[a-z][-a-z0-9]*$')",
      [`the names of the set and a clique can have ${LONGEST_NAMES} characters together`]: `self.spec.template.cliques.all(c, size(self.metadata.name) + size(c.name) <= ${LONGEST_NAMES})`,
    }),
    spec: record(
      {
        replicas: count({ default: 0, maximum: MOST_REPLICAS, description: 'Copies of the whole template.' }),
        updateStrategy: record(
          { type: text({ enum: ['RollingRecreate', 'OnDelete'], default: 'RollingRecreate' }) },
          { default: {} },
        ),
        template: SET_TEMPLATE,
      },
      { required: ['template'] },
    ),
    status: record({
      ...STATUS,
      availableReplicas: count(),
      hpaPodSelector: text(),
      currentGenerationHash: text(),
      updateProgress: record({
        ...UPDATE_TIMES,
        ...CLIQUE_COUNTS,
        updatedPodCliqueScalingGroupsCount: count(),
        totalPodCliqueScalingGroupsCount: count(),
        currentlyUpdating: list(record({ replicaIndex: count(), ...UPDATE_TIMES })),
      }),
    }),
    scale: scale('hpaPodSelector'),
    columns: [
      ...numbers({
        Replicas: '.spec.replicas',
        Available: '.status.availableReplicas',
        Updated: '.status.updatedReplicas',
      }),
      conditionColumn('Ready', 'Ready'),
      conditionColumn('Message', 'Ready', 'message', 1),
    ],
  }),
  definition({
    group,
    kind: 'PodClique',
    description: 'Pods of one role. A PodCliqueSet makes it; only its replicas are yours to change.',
    shortNames: ['pclq'],
    spec: cliqueSpec(list(text({ maxLength: 63 }), { maxItems: MOST_CLIQUES * MOST_GROUP_REPLICAS }), {}),
    status: record({
      ...STATUS,
      readyReplicas: count(),
      scheduledReplicas: count(),
      scheduleGatedReplicas: count(),
      hpaPodSelector: text(),
      currentPodTemplateHash: text(),
      currentPodCliqueSetGenerationHash: text(),
      updateProgress: record({
        ...UPDATE_TIMES,
        podCliqueSetGenerationHash: text(),
        podTemplateHash: text(),
        readyPodsSelectedToUpdate: record({ current: text(), completed: list(text()) }),
      }),
    }),
    scale: scale('hpaPodSelector'),
    columns: [...SIZE_COLUMNS, ...numbers({ Ready: '.status.readyReplicas' }), ...PROGRESS_COLUMNS, BREACH_COLUMN],
  }),
  definition({
    group,
    kind: 'PodCliqueScalingGroup',
    description: 'PodCliques that scale together. A PodCliqueSet makes it; only its replicas are yours to change.',
    shortNames: ['pcsg'],
    spec: record(GROUP_SPEC, { required: ['cliqueNames'], ...rules(immutable('cliqueNames', 'minAvailable')) }),
    status: record({
      ...STATUS,
      scheduledReplicas: count(),
      availableReplicas: count(),
      selector: text(),
      currentPodCliqueSetGenerationHash: text(),
      updateProgress: record({
        ...UPDATE_TIMES,
        ...CLIQUE_COUNTS,
        podCliqueSetGenerationHash: text(),
        readyReplicaIndicesSelectedToUpdate: record({ current: count(), completed: list(count()) }),
      }),
    }),
    scale: scale('selector'),
    columns: [
      ...SIZE_COLUMNS,
      ...numbers({ Available: '.status.availableReplicas' }),
      ...PROGRESS_COLUMNS,
      BREACH_COLUMN,
    ],
  }),
];
