// The labels and annotations of pod cliques. Grove's differ from ours in their prefix alone.

export const OUR_GROUP = 'tideway.dev';
export const CLIQUE_API_VERSION = `${OUR_GROUP}/v1alpha1`;
export const GROVE_GROUP = 'grove.io';

const labelsUnder = (prefix: string) =>
  ({
    setIndex: `${prefix}/podcliqueset-replica-index`,
    gang: `${prefix}/podgang`,
    baseGang: `${prefix}/base-podgang`,
    hash: `${prefix}/pod-template-hash`,
    clique: `${prefix}/podclique`,
    podIndex: `${prefix}/podclique-pod-index`,
    group: `${prefix}/podcliquescalinggroup`,
    groupIndex: `${prefix}/podcliquescalinggroup-replica-index`,
  }) as const;

export const LABELS = labelsUnder(OUR_GROUP);
export const GROVE_LABELS = labelsUnder(GROVE_GROUP);

export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const MANAGED_BY_TIDEWAY = { [MANAGED_BY]: 'tideway' };
export const PART_OF = 'app.kubernetes.io/part-of';

/** An annotation on a pod whose clique has parents: `waiting`, and then `open`. */
export const START_ANNOTATION = 'tideway.dev/start';
/** An annotation that schedules a PodClique for recreation, with the reason. It survives a controller restart. */
export const STOPPING_ANNOTATION = 'tideway.dev/stopping';
export const GANG_GATE = 'tideway.dev/podgang-pending-creation';
export const VOLCANO_QUEUE = 'tideway.dev/volcano-queue';
export const KAI_QUEUE = 'kai.scheduler/queue';

export function isCliqueSet({ group, kind }: { group: string; kind: string }): boolean {
  return kind === 'PodCliqueSet' && (group === OUR_GROUP || group === GROVE_GROUP);
}
