import { withClients } from '../../app/connect.ts';
import {
  listStacks,
  overallStatus,
  statusHeadlines,
  withStack,
  type FoundStack,
  type ListedStack,
} from '../../controllers/find-stack.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import type { StackId } from '../../model/stack.ts';
import { releaseLines } from '../../report/releases.ts';
import { chartsCell, objectTable, stackStatusJson } from '../../report/stack-status.ts';
import { table } from '../../report/text-format.ts';
import type { StackFlags } from '../options/flags.ts';
import { printResult, printWarning } from '../terminal/output.ts';

type Flags = StackFlags & { readonly allNamespaces?: boolean; readonly exitCode?: boolean };

export function run(name: string | undefined, flags: Flags): Promise<number> {
  return withClients(flags, async (clients, namespace) => {
    if (name !== undefined && flags.allNamespaces)
      printWarning(`-A has no effect with a name, so only namespace ${namespace} is searched.`);
    const stacks =
      name === undefined
        ? await showAll(clients, flags.allNamespaces ? undefined : namespace, flags)
        : [await withStack(clients, { namespace, name }, (found) => showOne({ namespace, name }, found, flags))];
    return flags.exitCode && stacks.some(({ status, hasDrift }) => status !== 'Ready' || hasDrift) ? 1 : 0;
  });
}

function showOne(id: StackId, found: FoundStack, flags: Flags): Pick<ListedStack, 'status' | 'hasDrift'> {
  const { stack, composition } = found;
  const status = overallStatus(found);
  const json = { ...(stack ? stackStatusJson(stack) : { ...id, resources: [] }), status, composition };
  printResult(flags, json, () => [
    ...statusHeadlines(id.name, found),
    ...(stack ? [...releaseLines(stack), '', ...objectTable(stack)] : []),
  ]);
  return { status, hasDrift: stack?.hasDrift };
}

async function showAll(clients: Clients, namespace: string | undefined, flags: Flags): Promise<ListedStack[]> {
  const stacks = await listStacks(clients, namespace);
  const rows = stacks.map(({ revision = '', ready, total, updated = '', ...stack }) => [
    ...[stack.namespace, stack.name, stack.status, String(revision), total === undefined ? '' : `${ready}/${total}`],
    ...[updated.replace(/\.\d+/, ''), chartsCell(stack.charts), stack.error ?? noteOn(stack)],
  ]);
  const json = stacks.map(({ hasDrift, isRunning, ...stack }) => ({ ...stack, drifted: hasDrift, running: isRunning }));
  printResult(flags, { stacks: json }, () =>
    stacks.length === 0
      ? [`There are no stacks${namespace ? ` in namespace ${namespace}. Add -A for all namespaces` : ''}.`]
      : table([['NAMESPACE', 'NAME', 'STATUS', 'REVISION', 'READY', 'UPDATED', 'CHART', 'NOTE'], ...rows]),
  );
  return stacks;
}

function noteOn({ unverified, hasDrift, next }: ListedStack): string {
  const notes = [unverified && `${unverified} unverified`, hasDrift && 'drift', next && 'no run is at work'];
  return notes.filter(Boolean).join('; ');
}
