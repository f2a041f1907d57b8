import { withClients, type ConnectionOptions } from '../../app/connect.ts';
import { isStackName } from '../../app/stack-name.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { readHeads } from '../../engine/ledger/read-ledger.ts';

/** The prompt is frozen for as long as this takes. */
const TIMEOUT = 3000;

export function stackNames(flags: ConnectionOptions): Promise<string[]> {
  return withClients(flags, async (clients, namespace) => {
    const heads = await readHeads(new Requests(clients, { signal: AbortSignal.timeout(TIMEOUT) }), namespace);
    // The names come from the cluster, and a shell expands what it is offered.
    return heads.map(({ id }) => id.name).filter(isStackName);
  });
}
