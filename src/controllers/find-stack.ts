import pLimit from 'p-limit';
import { noSuchStack } from '../app/stack-name.ts';
import { connectByText } from '../cluster/kube/connect.ts';
import { hasStatus } from '../cluster/port.ts';
import type { Clients } from '../engine/clients/clients.ts';
import { Requests } from '../engine/clients/requests.ts';
import { readHeads, UnreadableLedger } from '../engine/ledger/read-ledger.ts';
import { readStackStatus, type StackStatus } from '../engine/stack-status.ts';
import type { Chart } from '../model/chart-release.ts';
import { textAt } from '../model/json.ts';
import { messageOf } from '../model/problem.ts';
import type { StackId } from '../model/stack.ts';
import { statusNotes } from '../report/stack-status.ts';
import { plain } from '../report/text-format.ts';
import { COMPOSITIONS, type Composition } from './api/types.ts';
import { kubeconfigOf } from './context/tenant-clients.ts';

/** What the controller says of the Composition that runs a stack. */
interface CompositionSummary {
  readonly status: string;
  /** What is wrong, or what it waits for. */
  readonly message?: string;
}

export type FoundStack =
  | { readonly clients: Clients; readonly stack: StackStatus; readonly composition?: CompositionSummary }
  | { readonly stack?: undefined; readonly composition: CompositionSummary };

/** Finds a stack, or a Composition that may have no ledger yet, and follows it to the cluster that it writes to. */
export async function withStack<T>(
  home: Clients,
  id: StackId,
  work: (found: FoundStack) => T | Promise<T>,
): Promise<T> {
  const object = (await home.cluster.get({ type: COMPOSITIONS, ...id }).catch((error) => {
    if (!hasStatus(error, 403)) throw error;
  })) as Composition | undefined;
  if (!object) return work({ clients: home, stack: await findStatus(home, id) });

  const composition = summaryOf(object);
  if (!object.status?.currentSynthesis) return work({ composition });
  const { kubeConfig } = object.spec;
  const remote =
    kubeConfig &&
    (await connectByText(await kubeconfigOf(home.cluster, object), `Secret ${kubeConfig.secretRef.name}`));
  try {
    const clients = remote ? { ...home, destination: () => remote } : home;
    const stack = await readStackStatus(clients, id).catch((error) => {
      // The controller deals with that, and its status says how.
      if (!(error instanceof UnreadableLedger && error.isDamaged)) throw error;
      return undefined;
    });
    return await work(stack ? { clients, stack, composition } : { composition });
  } finally {
    remote?.close();
  }
}

export interface ListedStack
  extends StackId, Partial<Pick<StackStatus, 'ready' | 'total' | 'hasDrift' | 'isRunning' | 'next'>> {
  /** It is `Unreadable` if the ledger cannot be read, and `Unknown` if the stack's objects cannot. */
  readonly status: string;
  /** How many of the objects that count as ready are unverified. */
  readonly unverified?: number;
  readonly revision?: number;
  readonly updated?: string;
  readonly charts?: readonly Chart[];
  readonly error?: string;
}

const STACKS_AT_ONCE = 8;

/** Reads the live status of each stack in a namespace, or in all. A stack that cannot be read hides no other. */
export async function listStacks(clients: Clients, namespace: string | undefined): Promise<ListedStack[]> {
  const heads = await readHeads(new Requests(clients), namespace);
  const read = async ({ id, head }: (typeof heads)[number]): Promise<ListedStack> => {
    if (head instanceof UnreadableLedger) return { ...id, status: 'Unreadable' };
    const { number: revision, created: updated, charts } = head.revisions.at(-1)!;
    const listed = (found: FoundStack): ListedStack => {
      const { ready, total, objects, hasDrift, isRunning, next } = found.stack ?? {};
      return {
        ...id,
        status: overallStatus(found),
        revision,
        ready,
        total,
        unverified: objects?.filter(({ state }) => state === 'unverified').length,
        updated,
        charts,
        hasDrift,
        isRunning,
        next,
      };
    };
    return withStack(clients, id, listed).catch((error) => {
      const status = error instanceof UnreadableLedger ? 'Unreadable' : 'Unknown';
      return { ...id, status, revision, updated, charts, error: messageOf(error) };
    });
  };
  const limit = pLimit(STACKS_AT_ONCE);
  return Promise.all(heads.map((head) => limit(read, head)));
}

/** The ledger is more current about the objects. Only the Composition knows of a failed or pending synthesis. */
export function overallStatus({ stack, composition }: FoundStack): string {
  return composition && (composition.status !== 'Ready' || !stack) ? composition.status : stack!.status;
}

export function statusHeadlines(name: string, found: FoundStack): string[] {
  const revision = found.stack ? ` at revision ${found.stack.prepared.revision.number}` : '';
  const message = found.composition?.message;
  return [
    `${name} is ${overallStatus(found)}${revision}.`,
    ...(message ? [`Its controller says: ${plain(message)}`] : []),
    ...(found.stack ? statusNotes(found.stack) : []),
  ];
}

export function summaryOf({ metadata, status }: Composition): CompositionSummary {
  if (status?.observedGeneration !== metadata.generation) {
    return { status: 'PendingSynthesis', message: 'no controller has seen this generation of the Composition' };
  }
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return { status: status?.simplified?.status ?? 'Unknown', message: textAt(ready, 'message') || undefined };
}

async function findStatus(clients: Clients, id: StackId): Promise<StackStatus> {
  const stack = await readStackStatus(clients, id);
  if (!stack) throw noSuchStack(id);
  return stack;
}
