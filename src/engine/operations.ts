import type { Lease } from '../cluster/lease.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import type { DeletionPermissions } from '../revision/deletion-policy.ts';
import type { Clients } from './clients/clients.ts';
import { withDeadline } from './clients/deadline.ts';
import { Requests } from './clients/requests.ts';
import { takeLease } from './ledger/lock.ts';
import { readLedger, requireManager, UnreadableLedger, type Ledger } from './ledger/read-ledger.ts';
import { SecretStore } from './ledger/secret-store.ts';
import { prepareApply, type ApplyRequest } from './prepare/prepare-apply.ts';
import { prepareStored } from './prepare/prepare-stored.ts';
import { prepareTests } from './prepare/prepare-tests.ts';
import { Deadlocked, type PreparedRun } from './prepare/prepared-run.ts';
import { StackRun, type RunOutcome, type StackRunOptions } from './run.ts';
import { endedBy, joined } from './joined-outcomes.ts';
import { Turns } from './turns.ts';

export interface OperationOptions extends StackRunOptions, Pick<DeletionPermissions, 'force'> {
  /** Names this process in the stack's Lease. A controller, which has a Lease of its own, leaves it out. */
  readonly holder?: string;
  /** The ledger, if the caller has just read it. */
  readonly ledger?: Ledger;
  /**
   * Is called before the first write, and throws to stop the run. It is called again if the stack changes meanwhile.
   */
  readonly approve?: (prepared: PreparedRun, signal: AbortSignal) => void | Promise<void>;
}

export async function applyStack(
  clients: Clients,
  request: ApplyRequest,
  options: OperationOptions,
): Promise<RunOutcome> {
  const { adopt, repeats } = request;
  const prepare: Prepare = (requests, ledger, more) =>
    prepareApply(requests, { force: options.force, ...request, ...more }, ledger);
  const turns = new Turns(clients.clock, request);
  return (await operate(clients, request.id, { ...options, adopt, repeats, turns }, prepare).finally(() =>
    turns.close(),
  ))!;
}

/** Tears a stack down. Returns `undefined` if there is no stack of that name. */
export function deleteStack(
  clients: Clients,
  id: StackId,
  options: OperationOptions & { readonly skipHooks?: boolean },
): Promise<RunOutcome | undefined> {
  return operate(clients, id, options, async (requests, ledger) => {
    const prepared = ledger && (await prepareStored(requests, id, ledger, 'delete', options));
    if (prepared && prepared.layout.deadlocks.length > 0) throw new Deadlocked(prepared.layout);
    return prepared;
  });
}

/** Runs the test hooks of a stack that `isChosen` accepts. Returns `undefined` if there is no stack of that name. */
export function testStack(
  clients: Clients,
  id: StackId,
  isChosen: (hook: KubeObject) => boolean,
  options: OperationOptions,
): Promise<RunOutcome | undefined> {
  return operate(
    clients,
    id,
    options,
    async (requests, ledger) => ledger && prepareTests(requests, id, ledger, isChosen),
  );
}

type Prepare = (
  requests: Requests,
  ledger: Ledger | undefined,
  more?: Partial<ApplyRequest>,
) => Promise<PreparedRun | undefined>;

/** The run is prepared before the Lease is taken, so that a refused run writes nothing at all. */
async function operate(
  clients: Clients,
  id: StackId,
  given: OperationOptions & { readonly repeats?: number },
  prepare: Prepare,
): Promise<RunOutcome | undefined> {
  const options = { startedAt: clients.clock.now(), ...given };
  const { holder, approve, onEvent, manager = 'cli' } = options;
  const inTime = <T>(work: (requests: Requests, signal: AbortSignal) => Promise<T>): Promise<T> =>
    withDeadline(clients.clock, options, (signal) => work(new Requests(clients, { signal }), signal));
  const prepareRun = (more?: Partial<ApplyRequest>, known?: Ledger): Promise<PreparedRun | undefined> =>
    inTime(async (requests, signal) => {
      const ledger = known ?? (await readLedger(requests, id));
      requireManager(id, ledger?.head, manager);
      const prepared = await prepare(requests, ledger, more);
      signal.throwIfAborted();
      if (prepared) await approve?.(prepared, signal);
      return prepared;
    });
  const execute = async (approved: PreparedRun, lease?: Lease): Promise<RunOutcome> => {
    let outcome = await new StackRun(clients, approved, options, lease).execute();
    while (outcome.result === 'interrupted' && options.turns?.isDue && !options.signal?.aborted) {
      const earlier = outcome;
      const resumed = options.turns
        .next(async (rendering) => (await prepareRun({ ...rendering, approved, predecessor: undefined }))!)
        .then((prepared) => new StackRun(clients, prepared, options, lease).execute());
      outcome = await resumed.then(
        (later) => joined(earlier, later),
        // Objects have been written, so this is no refusal.
        (error) => endedBy(earlier, error, options.signal),
      );
    }
    return outcome;
  };
  let prepared = await prepareRun(undefined, options.ledger);
  if (!prepared || holder === undefined) return prepared && execute(prepared);
  const onWait = (message: string): void => onEvent?.({ type: 'note', message, at: clients.clock.now() });
  const { lease, hasWaited } = await inTime((requests, signal) => takeLease(requests, id, holder, onWait, signal));
  try {
    const head = await inTime((requests) => new SecretStore(requests, id).get('head'));
    if (hasWaited || head?.metadata.resourceVersion !== prepared.ledger?.version) prepared = await prepareRun();
    return prepared && (await execute(prepared, lease));
  } finally {
    await lease.release({ remove: true });
  }
}

interface ForgetOptions {
  readonly holder: string;
  readonly onWait: (message: string) => void;
  /** Throws to keep the ledger. */
  readonly approve: () => Promise<void>;
}

/** Deletes a ledger, readable or not, and leaves its objects. Returns whether there was a ledger. */
export async function forgetStack(
  clients: Clients,
  id: StackId,
  { holder, onWait, approve }: ForgetOptions,
): Promise<boolean> {
  const requests = new Requests(clients);
  const store = new SecretStore(requests, id);
  // A damaged ledger may lack its head, or the head may lack its label.
  if (!(await store.get('head')) && (await store.list()).length === 0) return false;
  const ledger = await readLedger(requests, id).catch((error) => {
    if (!(error instanceof UnreadableLedger && error.isDamaged)) throw error;
  });
  requireManager(id, ledger?.head, 'cli');
  await approve();
  const { lease } = await takeLease(requests, id, holder, onWait);
  try {
    await store.removeAll();
  } finally {
    await lease.release({ remove: true });
  }
  return true;
}
