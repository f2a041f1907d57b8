import { withClients } from '../../app/connect.ts';
import { overallStatus, statusHeadlines, withStack, type FoundStack } from '../../controllers/find-stack.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { readHeads, UnreadableLedger } from '../../engine/ledger/read-ledger.ts';
import { fullNameOf } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { statusJson } from '../../report/run.ts';
import { table } from '../../report/text-format.ts';
import { stackStateOf, type EntryState } from '../../revision/state.ts';
import type { StackFlags } from '../options/flags.ts';
import { printJson, printLines } from '../terminal/output.ts';

type Flags = StackFlags & { readonly allNamespaces?: boolean };

export function run(name: string | undefined, flags: Flags): Promise<number> {
  return withClients(flags, async (clients, namespace) => {
    if (name === undefined) await listStacks(clients, flags.allNamespaces ? undefined : namespace, flags);
    else await withStack(clients, { namespace, name }, (found) => showStack({ namespace, name }, found, flags));
    return 0;
  });
}

function showStack(id: StackId, found: FoundStack, { format }: Flags): void {
  const { standing, composition } = found;
  if (format === 'json') {
    const ledger = standing
      ? statusJson(standing.prepared, standing.status, standing.states)
      : { ...id, resources: [] };
    return printJson({ ...ledger, status: overallStatus(found), composition });
  }
  if (!standing) return printLines(statusHeadlines(id.name, found));
  const { prepared, states, reasons } = standing;
  const rows = prepared.revision.entries.flatMap(({ object }, index) => {
    const state = states[index]!;
    return state.idle
      ? []
      : [[fullNameOf(object), wordFor(state), state.error ?? state.kept ?? reasons.get(object) ?? '']];
  });
  printLines([...statusHeadlines(id.name, found), '', ...table([['OBJECT', 'STATE', 'REASON'], ...rows])]);
}

function wordFor({ error, kept, deleted, ready, reconciled }: EntryState): string {
  return error ? 'failed' : kept ? 'kept' : deleted ? 'deleted' : ready ? 'ready' : reconciled ? 'waiting' : 'pending';
}

async function listStacks(clients: Clients, namespace: string | undefined, { format }: Flags): Promise<void> {
  const stacks = (await readHeads(new Requests(clients), namespace)).map(({ id, head }) => {
    if (head instanceof UnreadableLedger) return { ...id, status: 'Unreadable' };
    const { number: revision, created: updated } = head.revisions.at(-1)!;
    const { ready, total } = head.tally;
    return { ...id, status: stackStateOf(head.tally, head.deleting ?? false), revision, ready, total, updated };
  });
  if (format === 'json') return printJson({ stacks });
  if (stacks.length === 0) return printLines([`There are no stacks${namespace ? ` in namespace ${namespace}` : ''}.`]);
  const rows = stacks.map((stack) => [
    ...[stack.namespace, stack.name, stack.status],
    ...('revision' in stack ? [String(stack.revision), `${stack.ready}/${stack.total}`, stack.updated] : []),
  ]);
  printLines(table([['NAMESPACE', 'NAME', 'STATUS', 'REVISION', 'READY', 'UPDATED'], ...rows]));
}
