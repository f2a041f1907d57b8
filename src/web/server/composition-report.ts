import { OUR_GROUP } from '../../cliques/model/labels.ts';
import type { Composition } from '../../controllers/api/types.ts';
import { overallStatus, summaryOf } from '../../controllers/find-stack.ts';
import type { Diagnosis } from '../../diagnose/diagnose.ts';
import { present } from '../../diagnose/live/observed-object.ts';
import { diagnoseObject } from '../../engine/diagnose-object.ts';
import { readStackStatus } from '../../engine/stack-status.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { StackId } from '../../model/stack.ts';
import { stackKeyOf } from '../../revision/ownership.ts';
import { stuckFinding } from '../data/chain-findings.ts';
import { subjectId, type LiveReport } from '../data/live-data.ts';
import type { NoteSection, PageFinding } from '../data/page-data.ts';
import type { Reading } from './feed.ts';
import { readOwnResource } from './own-resources.ts';
import { stackReportOf, stackRowOf, stackWatches, type FoundSubject, type UiClients } from './stack-report.ts';

/** In these states a Composition is synthesized, so its stack explains best what it waits for. */
const ROLLING_OUT = ['Ready', 'NotReady', 'Reconciling', 'Deleting'];
const IN_PROGRESS = ['PendingSynthesis', 'Synthesizing', 'Reconciling', 'Deleting'];
const ELSEWHERE: NoteSection = {
  title: 'Could not see',
  items: [{ text: 'Its objects are in the cluster that spec.kubeConfig names, so only its own status is shown.' }],
};

export async function findComposition(clients: UiClients, id: StackId): Promise<Reading<FoundSubject>> {
  const { value: live, watched: own } = await readOwnResource(clients, 'Composition', id);
  // The list must not make this machine call whatever server a tenant's kubeconfig names.
  const isRemote = valueAt(live, 'spec', 'kubeConfig') !== undefined;
  const stack = isRemote ? undefined : await readStackStatus(clients, id);
  const watched = [...own, ...(await stackWatches(clients, id, stack))];
  const stackRow = stack && stackRowOf(stack);
  const stackReport = async (): Promise<Omit<LiveReport, 'verdict'> & Partial<LiveReport>> => ({
    title: stackKeyOf(id),
    pictures: [],
    findings: [],
    timelines: [],
    notes: isRemote ? [ELSEWHERE] : [],
    ...(stack && (await stackReportOf(clients, stack))),
    source: 'Composition',
  });
  if (!live) return { value: stackRow && { row: stackRow, report: stackReport as FoundSubject['report'] }, watched };

  const composition = summaryOf(live as Composition);
  const status = overallStatus(stack ? { clients, stack, composition } : { composition });
  const hasError = textAt(live, 'status', 'simplified', 'error') !== undefined;
  const isBlocked = listAt(live, 'status', 'dependencyStatus', 'blockedBy').length > 0;
  const ownTone = hasError ? 'bad' : status === 'Ready' ? 'good' : IN_PROGRESS.includes(status) ? 'busy' : 'warn';
  const tone =
    stackRow && (status === stackRow.status || stackRow.tone === 'bad') && !hasError ? stackRow.tone : ownTone;
  const report = async (): Promise<LiveReport> => {
    const base = await stackReport();
    const isOfStack = base.verdict && ROLLING_OUT.includes(composition.status) && !isBlocked;
    const verdict = { word: status, tone, sentence: (isOfStack ? base.verdict.sentence : composition.message) ?? '' };
    if (status === 'Ready' || (isOfStack && (!hasError || base.findings.some(({ rootCause }) => rootCause))))
      return { ...base, verdict };
    const diagnosis = await diagnoseObject(clients, present(live));
    const context = { cardOf: () => undefined, hasFailed: tone === 'bad', kubectlFlags: clients.kubectlFlags };
    const finding = withLinks(stuckFinding(composition.message ?? status, [], diagnosis, context), diagnosis, id);
    return { ...base, verdict, findings: [finding, ...base.findings] };
  };
  return { value: { row: { ...stackRow, status, tone }, report }, watched };
}

/** Makes each step of a diagnosis that names another Composition lead to that one's page. */
function withLinks(finding: PageFinding, { chain }: Diagnosis, own: StackId): PageFinding {
  const steps = finding.steps.map((step, index) => {
    const other = chain[index]!.objects.findLast(({ type }) => type === `Composition.${OUR_GROUP}`);
    if (!other || stackKeyOf(other) === stackKeyOf(own)) return step;
    return { ...step, subject: subjectId({ kind: 'Composition', namespace: other.namespace, name: other.name }) };
  });
  return { ...finding, steps };
}
