// Reads one stack, Composition or PodCliqueSet: briefly for its row of the list, or in full for its page.
import { UnreadableLedger } from '../../engine/ledger/read-ledger.ts';
import { readStackStatus } from '../../engine/stack-status.ts';
import type { StackId } from '../../model/stack.ts';
import type { LiveReport, RowStatus, Subject } from '../data/live-data.ts';
import { cliqueSetReportOf, cliqueSetRowOf, cliqueWatches } from './clique-set-report.ts';
import { findComposition } from './composition-report.ts';
import { troubleOf, type Reading } from './feed.ts';
import { readOwnResource } from './own-resources.ts';
import { stackReportOf, stackRowOf, stackWatches, type FoundSubject, type UiClients } from './stack-report.ts';

const SUBJECT = /^(Stack|Composition|PodCliqueSet)\/([a-z0-9][a-z0-9-]{0,62})\/([a-z0-9][a-z0-9.-]{0,252})$/;

const FINDERS = { Stack: findStack, Composition: findComposition, PodCliqueSet: findCliqueSet };

async function find(clients: UiClients, { kind, namespace, name }: Subject): Promise<Reading<FoundSubject>> {
  const reading = await FINDERS[kind](clients, { namespace, name });
  if (reading.value) return { ...reading, isReady: reading.value.row.status === 'Ready' };
  const message = `There is no ${kind === 'Stack' ? 'stack' : kind} ${name} in namespace ${namespace}.`;
  return { ...reading, trouble: troubleOf('absent', message) };
}

export async function readRow(clients: UiClients, subject: Subject): Promise<Reading<RowStatus>> {
  try {
    const reading = await find(clients, subject);
    return { ...reading, value: reading.value?.row };
  } catch (error) {
    if (!(error instanceof UnreadableLedger)) throw error;
    return { value: { status: 'Unreadable', tone: 'bad' }, watched: await stackWatches(clients, subject) };
  }
}

/** Builds the report that a link asks for. */
export async function readReport(clients: UiClients, link: string): Promise<Reading<LiveReport>> {
  const [, kind, namespace = '', name = ''] = SUBJECT.exec(link) ?? [];
  if (!kind || (clients.scope ?? namespace) !== namespace)
    return { trouble: troubleOf('unknown-link', 'This link names nothing that is shown here'), watched: [] };
  const reading = await find(clients, { kind: kind as Subject['kind'], namespace, name });
  const watched = [...reading.watched, ...(kind === 'PodCliqueSet' ? cliqueWatches(clients, { namespace, name }) : [])];
  return { ...reading, value: await reading.value?.report(), watched };
}

async function findStack(clients: UiClients, id: StackId): Promise<Reading<FoundSubject>> {
  const stack = await readStackStatus(clients, id);
  const value = stack && { row: stackRowOf(stack), report: () => stackReportOf(clients, stack) };
  return { value, watched: await stackWatches(clients, id, stack) };
}

async function findCliqueSet(clients: UiClients, id: StackId): Promise<Reading<FoundSubject>> {
  const { value: live, watched } = await readOwnResource(clients, 'PodCliqueSet', id);
  return { value: live && { row: cliqueSetRowOf(live), report: () => cliqueSetReportOf(clients, live) }, watched };
}
