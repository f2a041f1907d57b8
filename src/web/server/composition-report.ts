import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { StackId } from '../../model/stack.ts';
import { stuckStory } from '../data/blockers.ts';
import type { Notes, Report } from '../data/page-data.ts';
import { readOne, verdictOn } from './custom-resources.ts';
import type { Look } from './feed.ts';
import { lookAtStack, type Vantage } from './stack-report.ts';

/** In these states a Composition is synthesized, so its stack explains best what it waits for. */
const ROLLING_OUT = ['Ready', 'NotReady', 'Reconciling', 'Deleting'];
const ELSEWHERE: Notes = {
  title: 'Could not see',
  items: [{ text: 'Its objects are in the cluster that spec.kubeConfig names, so only its own status is shown.' }],
};

/** Reports a Composition's stack, together with what its own status says about synthesis. */
export async function lookAtComposition(site: Vantage, id: StackId): Promise<Look<Report>> {
  const { live, watched: own } = await readOne(site, 'Composition', id);
  const isRemote = valueAt(live, 'spec', 'kubeConfig') !== undefined;
  const stack = isRemote ? undefined : await lookAtStack(site, id);
  const watched = [...own, ...(stack?.watched ?? [])];
  const base: Omit<Report, 'verdict'> = {
    ...{ title: `${id.namespace}/${id.name}`, pictures: [], findings: [], timelines: [] },
    notes: isRemote ? [ELSEWHERE] : [],
    ...stack?.value,
    source: 'Composition',
  };
  if (!live) {
    const absence = `There is no Composition ${id.name} in namespace ${id.namespace}`;
    return { value: stack?.value && { ...stack.value, ...base }, absence, watched };
  }
  const verdict = verdictOn(live);
  const hasError = textAt(live, 'status', 'simplified', 'error') !== undefined;
  const isExplained = base.findings.some(({ rootCause }) => rootCause);
  if (stack?.value && ROLLING_OUT.includes(verdict.word) && (isExplained || (!hasError && !isBlocked(live)))) {
    return { value: { ...stack.value, ...base }, watched };
  }
  const context = { cardOf: () => undefined, hasFailed: verdict.tone === 'bad', kubectlFlags: [] };
  const blockers =
    verdict.tone === 'good' ? [] : [stuckStory(verdict.sentence || verdict.word, [], undefined, context)];
  return { value: { ...base, verdict, findings: [...blockers, ...base.findings] }, watched };
}

function isBlocked(live: LiveObject): boolean {
  return listAt(live, 'status', 'dependencyStatus', 'blockedBy').length > 0;
}
