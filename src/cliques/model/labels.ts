// The labels and annotations of pod cliques, under our own API and under Grove's.
import { textAt, type JsonObject } from '../../model/json.ts';

export const OUR_GROUP = 'tideway.dev';
export const GROVE_GROUP = 'grove.io';

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const PART_OF = 'app.kubernetes.io/part-of';

const apiUnder = (group: string, manager: string, volcanoQueue: string, finalizer: string) =>
  ({
    group,
    apiVersion: `${group}/v1alpha1`,
    labels: {
      setIndex: `${group}/podcliqueset-replica-index`,
      gang: `${group}/podgang`,
      baseGang: `${group}/base-podgang`,
      hash: `${group}/pod-template-hash`,
      clique: `${group}/podclique`,
      podIndex: `${group}/podclique-pod-index`,
      group: `${group}/podcliquescalinggroup`,
      groupIndex: `${group}/podcliquescalinggroup-replica-index`,
    },
    /** The label on everything that is made for a set. */
    managedBy: { [MANAGED_BY]: manager },
    gangGate: `${group}/podgang-pending-creation`,
    volcanoQueue,
    /** Holds a set until its cliques have stopped. Grove's operator can clear its own, should it come back. */
    finalizer,
  }) as const;

/** The names that differ between the two API groups. The code that reconciles them is the same. */
export type CliqueApi = ReturnType<typeof apiUnder>;

export const OUR_API = apiUnder(OUR_GROUP, 'tideway', 'tideway.dev/volcano-queue', 'tideway.dev/ordered-stop');
export const GROVE_API = apiUnder(
  GROVE_GROUP,
  'grove-operator',
  'scheduling.grove.io/volcano-queue',
  'grove.io/podcliqueset.grove.io',
);

/** Returns the API of a set, or of anything that was made for one. */
export function apiOf(object: Readonly<JsonObject>): CliqueApi {
  const [group] = (textAt(object, 'apiVersion') ?? '').split('/');
  const isUnder = (api: CliqueApi): boolean => textAt(object, 'metadata', 'labels', api.labels.setIndex) !== undefined;
  if (group === OUR_GROUP || group === GROVE_GROUP) return group === OUR_GROUP ? OUR_API : GROVE_API;
  return isUnder(GROVE_API) && !isUnder(OUR_API) ? GROVE_API : OUR_API;
}

/** An annotation on a pod whose clique has parents: `waiting`, and then `open`. */
export const START_ANNOTATION = 'tideway.dev/start';
/** An annotation that schedules a PodClique for recreation, with the reason. It survives a controller restart. */
export const STOPPING_ANNOTATION = 'tideway.dev/stopping';
export const KAI_QUEUE = 'kai.scheduler/queue';

export function isCliqueSet({ group, kind }: { group: string; kind: string }): boolean {
  return kind === 'PodCliqueSet' && (group === OUR_GROUP || group === GROVE_GROUP);
}
