import { distinct } from '../../model/collections.ts';
import { textAt, type JsonObject } from '../../model/json.ts';
import { KAI_QUEUE, VOLCANO_QUEUE } from './labels.ts';
import { templateOf, type SetTemplate } from './template.ts';

/** The schedulers that place a gang as a whole, given a PodGroup. */
export type GangScheduler = 'volcano' | 'kai-scheduler';

export function gangSchedulerOf({ cliques }: SetTemplate): GangScheduler | undefined {
  const name = textAt(cliques[0]?.podSpec, 'schedulerName');
  return name === 'volcano' || name === 'kai-scheduler' ? name : undefined;
}

/** The queues that a set and its cliques name for their scheduler. */
export function queuesOf(set: JsonObject): string[] {
  const template = templateOf(set);
  const scheduler = gangSchedulerOf(template);
  if (!scheduler) return [];
  const key = scheduler === 'volcano' ? VOLCANO_QUEUE : KAI_QUEUE;
  const holders = [set.metadata, ...template.cliques.map(({ labels, annotations }) => ({ labels, annotations }))];
  return distinct(
    holders.flatMap((holder) => textAt(holder, 'labels', key) || textAt(holder, 'annotations', key) || []),
  );
}
