import { listAt, recordAt, textAt, type Json, type JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { GANG_GATE, LABELS, START } from '../model/labels.ts';
import type { Clique, Replica } from '../model/replica.ts';
import { ownedBy } from './child-manifests.ts';
import { gangMarks } from './pod-groups.ts';
import { START_VOLUME, waitContainer } from './wait-container.ts';
import { APPLIED } from './writer.ts';

export interface PodOptions {
  readonly name: string;
  readonly index: number;
  readonly isGated: boolean;
  readonly waitImage: string;
}

/** A pod of a clique: from its PodClique, which may be of an older revision, or else from the template. */
export function podBody(replica: Replica, clique: Clique, { name, index, isGated, waitImage }: PodOptions): JsonObject {
  const { object, template } = clique;
  const { labels, annotations } = object?.metadata ?? template;
  const podSpec = object ? recordAt(object, 'spec', 'podSpec') : template.podSpec;
  const variables = groveVariables(replica, clique, index);
  const containers = (field: string): Json[] => listAt(podSpec, field).map((one) => withVariables(one, variables));
  const marks = gangMarks(replica, clique);
  const waits = clique.parents.length > 0;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace: replica.set.metadata.namespace,
      name,
      labels: { ...labels, ...marks.labels, [LABELS.clique]: clique.name, [LABELS.podIndex]: String(index) },
      annotations: {
        ...annotations,
        ...marks.annotations,
        [APPLIED]: undefined,
        [START]: waits ? 'waiting' : undefined,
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
      schedulingGates: [...listAt(podSpec, 'schedulingGates'), ...(isGated ? [{ name: GANG_GATE }] : [])],
    },
  };
}

/** Images depend on these names, so they are Grove's. */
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

/** They come first, so that the container's own can refer to them. */
function withVariables(container: Json, variables: StringMap): JsonObject {
  const own = listAt(container, 'env').filter((entry) => !Object.hasOwn(variables, textAt(entry, 'name') ?? ''));
  return {
    ...recordAt(container),
    env: [...Object.entries(variables).map(([name, value]) => ({ name, value })), ...own],
  };
}
