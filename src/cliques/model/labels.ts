// The labels and annotations of pod cliques. Grove's differ from ours in their prefix alone.

export const OUR_GROUP = 'tideway.dev';
export const GROVE_GROUP = 'grove.io';

const LABEL_NAMES = {
  setIndex: 'podcliqueset-replica-index',
  gang: 'podgang',
  baseGang: 'base-podgang',
  hash: 'pod-template-hash',
  clique: 'podclique',
  podIndex: 'podclique-pod-index',
  group: 'podcliquescalinggroup',
  groupIndex: 'podcliquescalinggroup-replica-index',
} as const;

export type Labels = Readonly<Record<keyof typeof LABEL_NAMES, string>>;

function labelsUnder(prefix: string): Labels {
  return Object.fromEntries(Object.entries(LABEL_NAMES).map(([key, name]) => [key, `${prefix}/${name}`])) as Labels;
}

export const LABELS = labelsUnder(OUR_GROUP);
export const GROVE_LABELS = labelsUnder(GROVE_GROUP);

export const MANAGED_BY = 'app.kubernetes.io/managed-by';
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
