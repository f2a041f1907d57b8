import { waveOf } from '../../../deployers/argocd/annotations.ts';
import { formatTimestamp } from '../../../kube/timestamp.ts';
import { distinct } from '../../../model/collections.ts';
import { textAt, valueAt } from '../../../model/json.ts';
import { fullNameOf, keyOf, nameOf } from '../../../model/object.ts';
import { awaited, sentences, some, until, type Cause } from '../../causes/cause.ts';
import { addressed, inspect, safely, type Repair } from '../../causes/repairs.ts';
import { refusingWebhook } from '../../causes/webhooks.ts';
import {
  entriesOf,
  errorsOf,
  hasFailed,
  imposedBy,
  isLocal,
  isSyncing,
  operationMessage,
  resultsOf,
  sight,
  wordOn,
  type Entry,
} from '../../live/argocd-status.ts';
import type { Survey } from '../../live/cached-reader.ts';
import { holds, unmet, type Aim } from '../../live/object-state.ts';
import { isPresent, isSecret, type Present } from '../../live/observed-object.ts';

const UNHEALTHY = ['Progressing', 'Degraded', 'Suspended', 'Unknown'];

/** Finds what a running sync waits for: the objects of its current wave that are not yet healthy or not yet pruned. */
export async function syncCauses(app: Present, held: string, reader: Survey): Promise<Cause[]> {
  const results = resultsOf(app);
  const isPruned = ({ listed }: Entry): boolean => textAt(listed, 'status') === 'Pruned';
  const running = results.filter((entry) => textAt(entry.listed, 'hookPhase') === 'Running' || isPruned(entry));
  const started = new Set(results.map(keyOf));
  const later = entriesOf(app).filter((entry) => !started.has(keyOf(entry)) && !valueAt(entry.listed, 'hook'));
  const behind =
    later.length > 0 ? `Not yet started: ${some(later.map((each) => `${nameOf(each)} (wave ${each.wave})`))}.` : '';

  const because = sentences('Argo CD starts a step only once the one before is healthy.', behind);
  const followed: Cause[] = [];
  // If an object cannot be read, or looks ready by its own status, we can only repeat what Argo CD reports.
  const reported: Cause[] = [];
  for (const [index, object] of (await sight(app, running, reader)).entries()) {
    const entry = running[index]!;
    const next: Aim | undefined = isPresent(object) ? { object, state: isPruned(entry) ? 'gone' : 'ready' } : undefined;
    if (next && !(await holds(next, reader))) {
      const hook = textAt(entry.listed, 'hookType');
      const step = hook ? `the ${hook} hooks` : `wave ${waveOf(next.object)}`;
      followed.push({ text: `${held} until ${awaited(next)}, in ${step}`, because, imposedBy, next });
    } else if (!isPruned(entry)) {
      const text = `${held} until Argo CD finds ${nameOf(entry)} healthy`;
      reported.push({
        text,
        because: sentences(wordOn(entry), behind),
        imposedBy,
        repairs: [inspect(isLocal(app) ? entry : app)],
      });
    }
  }
  const causes = followed.length > 0 ? followed : reported;
  if (causes.length > 0 || !/confirm/i.test(operationMessage(app))) return causes;
  return [
    {
      text: `${held} until a prune is approved`,
      because: operationMessage(app),
      imposedBy,
      repairs: [approve(app, reader)],
    },
  ];
}

export async function failureCauses(app: Present, reader: Survey): Promise<Cause[]> {
  // A sync that is being retried is still Running, and keeps the results that failed.
  const failures = hasFailed(app) || isSyncing(app) ? resultsOf(app).filter(isFailure) : [];
  const applied = failures.filter(({ listed }) => textAt(listed, 'status') !== 'SyncFailed');
  const broken = await unmet((await sight(app, applied, reader)).filter(isPresent), 'ready', reader);
  const followed = new Set(broken.map(({ object }) => object.key));
  const messages = failures
    .filter((entry) => !followed.has(keyOf(entry)))
    .map((entry) => `${nameOf(entry)}: ${wordOn(entry)}`);
  // SyncError repeats the messages of the results.
  const errors = errorsOf(app, failures.length > 0 ? 'SyncError' : undefined);
  const overall = hasFailed(app) && failures.length + errors.length === 0 ? [operationMessage(app)] : [];
  return [
    ...broken.map((next) => ({ text: `failed its sync on ${nameOf(next.object)}`, imposedBy, next })),
    ...(await errorCauses(app, 'cannot sync', [...messages, ...errors, ...overall], reader)),
  ];
}

function isFailure({ listed }: Entry): boolean {
  return textAt(listed, 'status') === 'SyncFailed' || ['Failed', 'Error'].includes(textAt(listed, 'hookPhase') ?? '');
}

export async function errorCauses(
  app: Present,
  held: string,
  errors: readonly string[],
  reader: Survey,
): Promise<Cause[]> {
  const causes = distinct(errors).map(async (error) => {
    const [byWebhook] = isLocal(app) ? await refusingWebhook(held, error, reader) : [];
    return byWebhook ?? { text: `${held}: ${error}`, imposedBy, repairs: [inspect(app)] };
  });
  return Promise.all(causes);
}

/** Finds the unhealthy objects. Since Argo CD 3.0 the status omits each object's health, so this reads the objects. */
export async function healthCauses(app: Present, reader: Survey): Promise<Cause[]> {
  const health = textAt(app.live, 'status', 'health', 'status') ?? '';
  const healthOf = ({ listed }: Entry): string | undefined => textAt(listed, 'health', 'status');
  const entries = entriesOf(app)
    .filter((entry) => health !== 'Healthy' && !valueAt(entry.listed, 'hook') && keyOf(entry) !== app.key)
    .filter((entry) => UNHEALTHY.includes(healthOf(entry) ?? 'Unknown'))
    .sort((a, b) => a.wave - b.wave);
  const because = `It is ${health}: an Application has the worst health among its objects.`;
  const causes: Cause[] = [];
  for (const [index, object] of (await sight(app, entries, reader)).entries()) {
    const entry = entries[index]!;
    if (isPresent(object) && !(await holds({ object, state: 'ready' }, reader))) {
      causes.push(until('is not Healthy', { object, state: 'ready' }, { because, imposedBy }));
    } else if (healthOf(entry)) {
      const text = `is not Healthy while Argo CD finds ${nameOf(entry)} ${healthOf(entry)}`;
      causes.push({
        text,
        because: isSecret(entry) ? '' : wordOn(entry),
        imposedBy,
        repairs: isLocal(app) ? [inspect(entry)] : [],
      });
    }
  }
  return causes;
}

export async function unsyncedCauses(app: Present, reader: Survey): Promise<Cause[]> {
  if (isSyncing(app) || textAt(app.live, 'status', 'sync', 'status') !== 'OutOfSync') return [];
  const lacking = (await sight(app, entriesOf(app), reader)).flatMap((object) =>
    object && !object.live ? nameOf(object) : [],
  );
  const because = lacking.length > 0 ? `Missing: ${some(lacking)}.` : '';
  const repairs = [safely(`Sync ${fullNameOf(app)}.`)];
  return [{ text: 'is OutOfSync, and no sync is running', because, imposedBy, repairs }];
}

export function approve(app: Present, reader: Survey): Repair {
  const approval = `argocd.argoproj.io/deletion-approved=${formatTimestamp(reader.now())}`;
  const text = `Approve what ${fullNameOf(app)} is about to delete.`;
  return { risk: 'destructive', text, kubectl: ['annotate', ...addressed(app), '--overwrite', approval] };
}
