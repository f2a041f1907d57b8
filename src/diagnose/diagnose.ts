import { WEBHOOK_TYPES } from '../kube/webhooks.ts';
import { compareText } from '../model/collections.ts';
import { formatDuration } from '../model/duration.ts';
import { identityOf, type Identity } from '../model/object.ts';
import { RISKS, type Repair } from './causes/repairs.ts';
import { deadBackends } from './causes/webhooks.ts';
import { Survey, type Surroundings, type Unseen } from './live/cached-reader.ts';
import { quoted } from './live/masking.ts';
import { holds, readinessOf, type Aim } from './live/object-state.ts';
import { isPresent, isTerminating, type Present } from './live/observed-object.ts';
import { follow, type Trail } from './trace-causes.ts';

export interface Diagnosis extends Trail {
  readonly target: Identity;
  readonly state: 'ready' | 'waiting' | 'failed' | 'terminating' | 'missing' | 'unknown';
  /** The state in a few words, such as `2 of 2 pods are available`. */
  readonly summary: string;
  /** It is there, and is neither ready nor gone. */
  readonly stuck: boolean;
  /** Further root causes, each from where it parts from the trails before it. */
  readonly others: readonly Trail[];
  /** The safest first. */
  readonly repairs: readonly Repair[];
  readonly unseen: readonly Unseen[];
}

type Standing = Pick<Diagnosis, 'state' | 'summary'> & { readonly aim?: Aim['state'] };

/** Follows a live object's waits down to their root causes. It only reads, and a failed read is listed, not thrown. */
export async function diagnose(surroundings: Surroundings, target: Identity): Promise<Diagnosis> {
  const survey = new Survey(surroundings);
  const object = await survey.find(target);
  const { aim, ...standing }: Standing = isPresent(object)
    ? await standingOf(object, survey)
    : object
      ? { state: 'missing', summary: 'it does not exist', aim: 'exists' }
      : { state: 'unknown', summary: 'it could not be read' };
  const { trails, repairs } =
    object && aim ? await follow({ object, state: aim }, survey) : { trails: [], repairs: [] };
  const [first = { chain: [] }, ...others] = trails;
  return {
    target: identityOf(object ?? target),
    ...standing,
    stuck: isPresent(object) && aim !== undefined,
    ...first,
    others,
    repairs: safestFirst(repairs),
    unseen: survey.unseen.sort((a, b) => compareText(a.message, b.message)),
  };
}

async function standingOf(object: Present, survey: Survey): Promise<Standing> {
  if (isTerminating(object)) {
    const { deletionTimestamp = '', deletionGracePeriodSeconds: grace } = object.live.metadata;
    const since = Date.parse(deletionTimestamp) - Number(grace ?? 0) * 1000;
    const summary = `it was deleted ${formatAge(survey.now() - since)} ago`;
    return { state: 'terminating', summary, aim: 'gone' };
  }
  const { state, reason } = await readinessOf(object, survey);
  if (state !== 'ready') return { state, summary: quoted(reason), aim: 'ready' };
  if (object.type === 'Service' && !(await holds({ object, state: 'serving' }, survey)))
    return { state: 'waiting', summary: 'it has no ready endpoint', aim: 'serving' };
  if (WEBHOOK_TYPES.includes(object.type) && (await deadBackends(object, survey)).length > 0)
    return { state: 'waiting', summary: 'a webhook has no backend', aim: 'ready' };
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
