import { withClients } from '../../app/connect.ts';
import { noSuchStack } from '../../app/stack-name.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { readLedger } from '../../engine/ledger/read-ledger.ts';
import { table } from '../../report/text-format.ts';
import type { StackFlags } from '../options/stack.ts';
import { printJson, printLines } from '../terminal/output.ts';

export function run(name: string, flags: StackFlags): Promise<number> {
  return withClients(flags, async (site, namespace) => {
    const ledger = await readLedger(new Requests(site), { namespace, name });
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
    if (flags.format === 'json') printJson({ name, namespace, revisions });
    else printLines(table([['REVISION', 'CREATED', 'OPERATION', 'OUTCOME', 'OBJECTS', 'MESSAGE'], ...rows]));
    return 0;
  });
}
