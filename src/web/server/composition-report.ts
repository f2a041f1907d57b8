import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { StackId } from '../../model/stack.ts';
import { stuckFinding } from '../data/chain-findings.ts';
import type { NoteSection, Report } from '../data/page-data.ts';
import { readOwnResource, verdictOfResource } from './custom-resources.ts';
import type { Look } from './feed.ts';
import { readStackReport, type UiClients } from './stack-report.ts';

/** In these states a Composition is synthesized, so its stack explains best what it waits for. */
const ROLLING_OUT = ['Ready', 'NotReady', 'Reconciling', 'Deleting'];
const ELSEWHERE: NoteSection = {
  title: 'Could not see',
  items: [{ text: 'Its objects are in the cluster that spec.kubeConfig names, so only its own status is shown.' }],
};

/** Reports a Composition's stack, together with what its own status says about synthesis. */
export async function readCompositionReport(site: UiClients, id: StackId): Promise<Look<Report>> {
  const { live, watched: own } = await readOwnResource(site, 'Composition', id);
  const isRemote = valueAt(live, 'spec', 'kubeConfig') !== undefined;
  const stack = isRemote ? undefined : await readStackReport(site, id);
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
  const verdict = verdictOfResource(live);
  const hasError = textAt(live, 'status', 'simplified', 'error') !== undefined;
  const isExplained = base.findings.some(({ rootCause }) => rootCause);
  if (stack?.value && ROLLING_OUT.includes(verdict.word) && (isExplained || (!hasError && !isBlocked(live)))) {
    return { value: { ...stack.value, ...base }, watched };
  }
  const context = { cardOf: () => undefined, hasFailed: verdict.tone === 'bad', kubectlFlags: [] };
  const blockers =
    verdict.tone === 'good' ? [] : [stuckFinding(verdict.sentence || verdict.word, [], undefined, context)];
  return { value: { ...base, verdict, findings: [...blockers, ...base.findings] }, watched };
}

function isBlocked(live: LiveObject): boolean {
  return listAt(live, 'status', 'dependencyStatus', 'blockedBy').length > 0;
}
