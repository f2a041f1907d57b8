import type { StackId } from '../engine/site.ts';
import type { Report } from '../report/page/data.ts';
import { stuckStory } from '../report/page/holdups.ts';
import type { Look } from './feed.ts';
import { readOne, verdictOn } from './resources.ts';
import { lookAtStack, type Vantage } from './stack.ts';

/** A Composition is its stack, and what its own status says of the synthesis that feeds it. */
export async function lookAtComposition(site: Vantage, id: StackId): Promise<Look<Report>> {
  const [own, stack] = await Promise.all([readOne(site, 'Composition', id), lookAtStack(site, id)]);
  const watched = [...own.watched, ...stack.watched];
  const blank = { title: `${id.namespace}/${id.name}`, pictures: [], findings: [], notes: [], timelines: [] };
  if (!own.live) {
    const absence = `There is no Composition ${id.name} in namespace ${id.namespace}`;
    return { value: stack.value, absence, watched };
  }
  const verdict = verdictOn(own.live);
  if (stack.value && (stack.value.verdict.tone !== 'good' || verdict.tone === 'good')) {
    return { value: { ...stack.value, source: 'Composition' }, watched };
  }
  const trouble = { cardOf: () => undefined, hasFailed: verdict.tone === 'bad', kubectlFlags: site.kubectlFlags };
  const findings =
    verdict.tone === 'good' ? [] : [stuckStory(verdict.sentence || verdict.word, [], undefined, trouble)];
  return { value: { ...blank, ...stack.value, source: 'Composition', verdict, findings }, watched };
}
