import { withClients } from '../../app/connect.ts';
import { noSuchStack } from '../../app/stack-name.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { readLedger } from '../../engine/ledger/read-ledger.ts';
import { table } from '../../report/text-format.ts';
import type { StackFlags } from '../options/stack.ts';
import { printResult } from '../terminal/output.ts';

export function run(name: string, flags: StackFlags): Promise<number> {
  return withClients(flags, async (clients, namespace) => {
    const ledger = await readLedger(new Requests(clients), { namespace, name });
    if (!ledger) throw noSuchStack({ namespace, name });
    const revisions = ledger.head.revisions.map(
      ({ number, created, operation, repeats, outcome, objects, message }) => {
        return { revision: number, created, operation, repeats, outcome, objects, message };
      },
    );
    const rows = revisions.map(({ revision, created, operation, repeats, outcome, objects, message = '' }) => [
      ...[String(revision), created.replace(/\.\d+/, ''), repeats ? `${operation} to ${repeats}` : operation],
      ...[outcome, String(objects), message],
    ]);
    const header = ['REVISION', 'CREATED', 'OPERATION', 'OUTCOME', 'OBJECTS', 'MESSAGE'];
    printResult(flags, { name, namespace, revisions }, () => table([header, ...rows]));
    return 0;
  });
}
