import { noSuchStack } from '../../app/stack-name.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { readLedger } from '../../engine/ledger/read-ledger.ts';
import { chartsCell } from '../../report/stack-status.ts';
import { table } from '../../report/text-format.ts';
import type { StackFlags } from '../options/flags.ts';
import { printResult } from '../terminal/output.ts';
import { onStack } from '../terminal/run-operation.ts';

export function run(name: string, flags: StackFlags): Promise<number> {
  return onStack(name, flags, async (clients, id) => {
    const ledger = await readLedger(new Requests(clients), id);
    if (!ledger) throw noSuchStack(id);
    const revisions = ledger.head.revisions.map(
      ({ number, created, operation, repeats, outcome, objects, charts, message }) => {
        return { revision: number, created, operation, repeats, outcome, objects, charts, message };
      },
    );
    const rows = revisions.map(({ revision, created, operation, repeats, outcome, objects, charts, message = '' }) => [
      ...[String(revision), created.replace(/\.\d+/, ''), repeats ? `${operation} to ${repeats}` : operation],
      ...[outcome, String(objects), chartsCell(charts), message],
    ]);
    const header = ['REVISION', 'CREATED', 'OPERATION', 'OUTCOME', 'OBJECTS', 'CHART', 'MESSAGE'];
    printResult(flags, { ...id, revisions }, () => table([header, ...rows]));
    return 0;
  });
}
