import { Lease, LEASES } from '../../cluster/lease.ts';
import { hasStatus, type Address } from '../../cluster/port.ts';
import { clusterType } from '../../controller-runtime/resource-types.ts';
import { sleep } from '../../model/clock.ts';
import type { StackId } from '../../model/stack.ts';
import { ownershipMetadata, stackLabelOf } from '../../revision/ownership.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';
import { LEDGER_LABEL, ledgerName } from './secret-store.ts';

/** This is longer than a dead run's Lease lasts, so a holder that remains after it is alive. */
const LONGEST_WAIT = 16_000;
const POLL = 500;

const NAMESPACES = clusterType('v1', 'Namespace');

class StackLocked extends Error {}

export function leaseAddress(id: StackId): Address {
  return { type: LEASES, namespace: id.namespace, name: ledgerName(id, 'run') };
}

/** Takes the stack's Lease. The stack's Namespace is created if it is missing, since the ledger comes first. */
export async function takeLease(
  requests: Requests,
  id: StackId,
  holder: string,
  onWait: (message: string) => void,
  signal?: AbortSignal,
): Promise<{ lease: Lease; hasWaited: boolean }> {
  const { cluster, clock } = requests.clients;
  const labels = { [LEDGER_LABEL]: stackLabelOf(id) };
  const lease = new Lease(cluster, clock, { ...leaseAddress(id), holder, labels, outlastsOutages: true });
  const deadline = clock.now() + LONGEST_WAIT;
  for (let hasWaited = false; ; hasWaited = true) {
    const rival = await requests
      .send(() => lease.tryAcquire())
      .catch(async (error) => {
        if (!hasStatus(error, 404)) throw error;
        await createLedgerNamespace(requests, id);
        return requests.send(() => lease.tryAcquire());
      });
    // The caller has given up, so the Lease must not be renewed.
    if (signal?.aborted) lease.abandon();
    if (!rival) return { lease, hasWaited };
    if (clock.now() >= deadline) throw new StackLocked(`Another run is at work on ${id.name}: ${rival}.`);
    if (!hasWaited) onWait(`Waiting for the Lease that ${rival} holds.`);
    await sleep(clock, POLL, signal);
  }
}

export async function createLedgerNamespace(requests: Requests, id: StackId): Promise<void> {
  const metadata = { name: id.namespace, ...ownershipMetadata(id) };
  const address = { type: NAMESPACES, namespace: '', name: id.namespace };
  const body = { apiVersion: 'v1', kind: 'Namespace', metadata };
  await requests.send((cluster) => cluster.create(address, body)).catch(fallbackOn([409], undefined));
}
