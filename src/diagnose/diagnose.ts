import { WEBHOOK_TYPES } from '../kube/webhooks.ts';
import { compareText } from '../model/collections.ts';
import { formatDuration } from '../model/duration.ts';
import { identityOf, type Identity, type KubeObject } from '../model/object.ts';
import { passes, type Readiness } from '../readiness/readiness.ts';
import { RISKS, type Repair } from './causes/repairs.ts';
import { deadBackends, requestCauses } from './causes/webhooks.ts';
import { CachedReader, type DiagnosisContext, type FailedRead } from './live/cached-reader.ts';
import { quoted } from './live/masking.ts';
import { holds, readinessOf, type Expectation } from './live/object-state.ts';
import { isPresent, isTerminating, type ReadResult } from './live/observed-object.ts';
import { traceCauses, type CauseChain, type Trace } from './trace-causes.ts';

export interface Diagnosis extends CauseChain {
  readonly target: Identity;
  readonly state: Readiness['state'] | 'terminating' | 'missing' | 'unknown';
  /** The state in a few words, such as `2 of 2 pods are available`. */
  readonly summary: string;
  /** The object exists, and is unready or terminating. */
  readonly stuck: boolean;
  /** These lead to further root causes, none worse than the first. Each starts where it branches off the chains before it. */
  readonly others: readonly CauseChain[];
  /** The safest repair comes first. */
  readonly repairs: readonly Repair[];
  readonly unseen: readonly FailedRead[];
  /** The number of unready objects that it came across, and did not follow. */
  readonly unexamined: number;
}

type TargetStatus = Pick<Diagnosis, 'state' | 'summary'> & { readonly expectation?: Expectation['state'] };

/** Follows a live object's waits to their root causes. It never writes, and lists a failed read in `unseen`. */
export function diagnose(context: DiagnosisContext, target: Identity): Promise<Diagnosis> {
  return diagnoseWith(new CachedReader(context), target);
}

export async function diagnoseWith(reader: CachedReader, target: Identity): Promise<Diagnosis> {
  const object = await reader.find(target);
  const { expectation, ...status } = await statusOf(object, reader);
  const trace = object && expectation && (await traceCauses({ object, state: expectation }, reader));
  const stuck = isPresent(object) && expectation !== undefined;
  return { target: identityOf(object ?? target), ...status, stuck, ...findingsOf(reader, trace) };
}

/** Explains a write or a deletion that does not get through, if a webhook is the cause. `error` is its last answer. */
export async function diagnoseRequest(
  reader: CachedReader,
  object: KubeObject,
  request: 'apply' | 'delete',
  error = '',
): Promise<Diagnosis | undefined> {
  const causes = await requestCauses(object, request, error, reader);
  if (causes.length === 0) return undefined;
  const trace = await traceCauses({ object, state: 'exists' }, reader, causes);
  const status = { state: 'waiting', summary: 'a webhook refuses it', stuck: true } as const;
  return { target: identityOf(object), ...status, ...findingsOf(reader, trace) };
}

function findingsOf(reader: CachedReader, trace?: Trace): Omit<Diagnosis, 'target' | 'state' | 'summary' | 'stuck'> {
  const { chains = [], repairs = [], unexamined = 0, omitted = [] } = trace ?? {};
  const [first = { chain: [] }, ...others] = chains;
  const unseen = [...reader.unseen, ...omitted].sort((a, b) => compareText(a.message, b.message));
  return { ...first, others, repairs: safestFirst(repairs), unseen, unexamined };
}

async function statusOf(object: ReadResult | undefined, reader: CachedReader): Promise<TargetStatus> {
  if (!object) return { state: 'unknown', summary: 'it could not be read' };
  if (!isPresent(object)) return { state: 'missing', summary: 'it does not exist', expectation: 'exists' };
  if (isTerminating(object)) {
    const { deletionTimestamp = '', deletionGracePeriodSeconds: grace } = object.live.metadata;
    const since = Date.parse(deletionTimestamp) - Number(grace ?? 0) * 1000;
    const summary = `it was deleted ${formatAge(reader.now() - since)} ago`;
    return { state: 'terminating', summary, expectation: 'gone' };
  }
  const { state, reason } = await readinessOf(object, reader);
  if (!passes({ state })) return { state, summary: quoted(reason), expectation: 'ready' };
  if (object.type === 'Service' && !(await holds({ object, state: 'serving' }, reader)))
    return { state: 'waiting', summary: 'it has no ready endpoint', expectation: 'serving' };
  if (WEBHOOK_TYPES.includes(object.type) && (await deadBackends(object, reader)).length > 0)
    return { state: 'waiting', summary: 'a webhook has no backend', expectation: 'ready' };
  return { state, summary: quoted(reason) };
}

function formatAge(milliseconds: number): string {
  const hours = Math.floor(milliseconds / 3_600_000);
  if (hours < 2) return formatDuration(Math.max(milliseconds, 0));
  return hours < 48 ? `${hours} hours` : `${Math.floor(hours / 24)} days`;
}

function safestFirst(repairs: readonly Repair[]): Repair[] {
  const distinct = new Map(repairs.map((repair) => [repair.text, repair]));
  return [...distinct.values()].sort((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk));
}
