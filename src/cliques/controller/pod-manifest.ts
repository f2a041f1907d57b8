import { listAt, numberAt, recordAt, textAt, type Json, type JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { claimsOfPod, withSharedClaims } from '../model/claims.ts';
import { START_ANNOTATION } from '../model/labels.ts';
import type { Clique, Replica } from '../model/replica.ts';
import { gangSchedulerOf, type GangScheduler } from '../model/template.ts';
import { ownedBy } from './child-metadata.ts';
import { APPLIED_HASH } from './writer.ts';

interface PodOptions {
  readonly name: string;
  readonly index: number;
  readonly isGated: boolean;
  readonly waitImage: string;
}

/** Builds a pod from its PodClique, which may be outdated, or else from the template. */
export function cliquePodManifest(
  replica: Replica,
  clique: Clique,
  { name, index, isGated, waitImage }: PodOptions,
): JsonObject {
  const { object, template } = clique;
  const { api } = template;
  const { labels, annotations } = object?.metadata ?? template;
  const declared = object ? recordAt(object, 'spec', 'podSpec') : template.podSpec;
  const podSpec = withSharedClaims(declared, claimsOfPod(replica, clique, index));
  const variables = groveVariables(replica, clique, index);
  const containers = (field: string): Json[] => listAt(podSpec, field).map((one) => withVariables(one, variables));
  const gangMetadata = podGroupMetadata(gangSchedulerOf(replica.template), clique);
  const waits = clique.parents.length > 0;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace: replica.set.metadata.namespace,
      name,
      labels: {
        ...labels,
        ...gangMetadata.labels,
        [api.labels.clique]: clique.name,
        [api.labels.podIndex]: String(index),
      },
      annotations: {
        ...annotations,
        ...gangMetadata.annotations,
        [APPLIED_HASH]: undefined,
        [START_ANNOTATION]: waits ? 'waiting' : undefined,
      },
      ownerReferences: object && ownedBy(object),
    },
    spec: {
      ...podSpec,
      hostname: `${clique.name}-${index}`,
      subdomain: replica.name,
      containers: containers('containers'),
      initContainers: [...containers('initContainers'), ...(waits ? [waitContainer(podSpec, waitImage)] : [])],
      volumes: [...listAt(podSpec, 'volumes'), ...(waits ? [START_VOLUME] : [])],
      schedulingGates: [...listAt(podSpec, 'schedulingGates'), ...(isGated ? [{ name: api.gangGate }] : [])],
    },
  };
}

function podGroupMetadata(scheduler: GangScheduler | undefined, { name, gang }: Clique): Record<string, StringMap> {
  if (!scheduler) return {};
  if (scheduler === 'volcano')
    return { annotations: { 'scheduling.k8s.io/group-name': gang, 'scheduling.volcano.sh/group-name': gang } };
  const annotations = { 'pod-group-name': gang, 'kai.scheduler/skip-podgrouper': 'true' };
  return { labels: { 'kai.scheduler/subgroup-name': name }, annotations };
}

/** Images depend on these names, so they keep Grove's prefix. */
function groveVariables(replica: Replica, clique: Clique, index: number): StringMap {
  const { group } = clique.template;
  const members = replica.template.cliques.filter((other) => other.group === group);
  return {
    GROVE_PCS_NAME: replica.template.name,
    GROVE_PCS_INDEX: String(replica.index),
    GROVE_PCLQ_NAME: clique.name,
    GROVE_PCLQ_POD_INDEX: String(index),
    GROVE_HEADLESS_SERVICE: `${replica.name}.${replica.set.metadata.namespace}.svc.cluster.local`,
    ...(group && {
      GROVE_PCSG_NAME: `${replica.name}-${group.name}`,
      GROVE_PCSG_INDEX: String(clique.groupIndex),
      GROVE_PCSG_TEMPLATE_NUM_PODS: String(members.reduce((sum, member) => sum + member.replicas, 0)),
    }),
  };
}

/** The variables come first, so that the container's own can refer to them. */
function withVariables(container: Json, variables: StringMap): JsonObject {
  const own = listAt(container, 'env').filter((entry) => !Object.hasOwn(variables, textAt(entry, 'name') ?? ''));
  return {
    ...recordAt(container),
    env: [...Object.entries(variables).map(([name, value]) => ({ name, value })), ...own],
  };
}

const WAIT_NAME = 'tideway-start';
const WAIT_FOLDER = '/tideway';
const NOBODY = 65_534;

// A shell that is process 1 ignores SIGTERM unless it traps it. The exit must be a failure, or the pod would go on.
const WAIT_SCRIPT = `trap 'exit 143' TERM INT
echo "Waiting until the annotation ${START_ANNOTATION} is open."
until read -r state < ${WAIT_FOLDER}/start; [ "$state" = open ]; do sleep 0.2 2>/dev/null || sleep 1; done`;

const START_VOLUME: JsonObject = {
  name: WAIT_NAME,
  downwardAPI: { items: [{ path: 'start', fieldRef: { fieldPath: `metadata.annotations['${START_ANNOTATION}']` } }] },
};

/** The init container in which a pod waits for its parents. It reads one file, and calls nothing. */
function waitContainer(podSpec: Readonly<JsonObject>, image: string): JsonObject {
  // An init container's resources overlap with the others', so these cost nothing, keep the pod's QoS class, and
  // pass whatever quota or LimitRange the first container passes.
  const sameAsFirst = (kind: string): JsonObject => {
    const { cpu, memory, 'ephemeral-storage': storage } = recordAt(podSpec, 'containers', 0, 'resources', kind);
    return { cpu, memory, 'ephemeral-storage': storage };
  };
  return {
    name: WAIT_NAME,
    image,
    command: ['sh', '-c', WAIT_SCRIPT],
    resources: { requests: sameAsFirst('requests'), limits: sameAsFirst('limits') },
    volumeMounts: [{ name: WAIT_NAME, mountPath: WAIT_FOLDER, readOnly: true }],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: numberAt(podSpec, 'securityContext', 'runAsUser') || NOBODY,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
}
