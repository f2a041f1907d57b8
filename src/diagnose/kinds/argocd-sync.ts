import { waveOf } from '../../deployers/argocd/annotations.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { distinct } from '../../model/collections.ts';
import { textAt, valueAt } from '../../model/json.ts';
import { fullNameOf, keyOf, nameOf } from '../../model/object.ts';
import { awaited, listSome, sentences, until, type StuckCause } from '../causes/cause.ts';
import { inspect, kubectlTarget, safeRepair, type Repair } from '../causes/repairs.ts';
import { refusingWebhook } from '../causes/webhooks.ts';
import {
  argoMessageOn,
  errorsOf,
  hasFailed,
  imposedBy,
  isLocal,
  isSyncing,
  operationMessage,
  resourcesOf,
  resultsOf,
  type ApplicationResource,
} from '../live/argocd-status.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { holds, unmet, type Expectation } from '../live/object-state.ts';
import { isPresent, isSecret, type ExistingObject } from '../live/observed-object.ts';

const UNHEALTHY = ['Progressing', 'Degraded', 'Suspended', 'Unknown'];

/** Finds what a running sync waits for: the objects of its current wave that are not yet healthy or not yet pruned. */
export async function syncCauses(app: ExistingObject, held: string, reader: CachedReader): Promise<StuckCause[]> {
  const results = resultsOf(app);
  const isPruned = ({ listed }: ApplicationResource): boolean => textAt(listed, 'status') === 'Pruned';
  const running = results.filter((entry) => textAt(entry.listed, 'hookPhase') === 'Running' || isPruned(entry));
  const started = new Set(results.map(keyOf));
  const later = resourcesOf(app).filter((entry) => !started.has(keyOf(entry)) && !valueAt(entry.listed, 'hook'));
  const behind =
    later.length > 0 ? `Not yet started: ${listSome(later.map((each) => `${nameOf(each)} (wave ${each.wave})`))}.` : '';

  const because = sentences('Argo CD starts a step only once the one before is healthy.', behind);
  const followed: StuckCause[] = [];
  // If an object cannot be read, or looks ready by its own status, we can only repeat what Argo CD reports.
  const reported: StuckCause[] = [];
  for (const [index, object] of (await reader.findDeployed(app, isLocal(app), running)).entries()) {
    const entry = running[index]!;
    const next: Expectation | undefined = isPresent(object)
      ? { object, state: isPruned(entry) ? 'gone' : 'ready' }
      : undefined;
    if (next && !(await holds(next, reader))) {
      const hook = textAt(entry.listed, 'hookType');
      const step = hook ? `the ${hook} hooks` : `wave ${waveOf(next.object)}`;
      followed.push({ text: `${held} until ${awaited(next)}, in ${step}`, because, imposedBy, next });
    } else if (!isPruned(entry)) {
      const text = `${held} until Argo CD finds ${nameOf(entry)} healthy`;
      const repairs = [inspect(isLocal(app) ? entry : app)];
      reported.push({
        text,
        because: sentences(argoMessageOn(entry), behind),
        imposedBy,
        severity: 'waiting',
        repairs,
      });
    }
  }
  const causes = followed.length > 0 ? followed : reported;
  if (causes.length > 0 || !/confirm/i.test(operationMessage(app))) return causes;
  const repairs = [approvalRepair(app, reader)];
  return [{ text: `${held} until a prune is approved`, because: operationMessage(app), imposedBy, repairs }];
}

export async function failureCauses(app: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  // A sync that is being retried is still Running, and keeps the results that failed.
  const failures = hasFailed(app) || isSyncing(app) ? resultsOf(app).filter(isFailure) : [];
  const applied = failures.filter(({ listed }) => textAt(listed, 'status') !== 'SyncFailed');
  const broken = await unmet(
    (await reader.findDeployed(app, isLocal(app), applied)).filter(isPresent),
    'ready',
    reader,
  );
  const followed = new Set(broken.map(({ object }) => object.key));
  const messages = failures
    .filter((entry) => !followed.has(keyOf(entry)))
    .map((entry) => `${nameOf(entry)}: ${argoMessageOn(entry)}`);
  // SyncError repeats the messages of the results.
  const errors = errorsOf(app, failures.length > 0 ? 'SyncError' : undefined);
  const overall = hasFailed(app) && failures.length + errors.length === 0 ? [operationMessage(app)] : [];
  return [
    ...broken.map((next) => ({ text: `failed its sync on ${nameOf(next.object)}`, imposedBy, next })),
    ...(await errorCauses(app, 'cannot sync', [...messages, ...errors, ...overall], reader)),
  ];
}

function isFailure({ listed }: ApplicationResource): boolean {
  return textAt(listed, 'status') === 'SyncFailed' || ['Failed', 'Error'].includes(textAt(listed, 'hookPhase') ?? '');
}

export async function errorCauses(
  app: ExistingObject,
  held: string,
  errors: readonly string[],
  reader: CachedReader,
): Promise<StuckCause[]> {
  const causes = distinct(errors).map(async (error) => {
    const [byWebhook] = isLocal(app) ? await refusingWebhook(held, error, reader) : [];
    return byWebhook ?? { text: `${held}: ${error}`, imposedBy, repairs: [inspect(app)] };
  });
  return Promise.all(causes);
}

/** Finds the unhealthy objects. Since Argo CD 3.0 the status omits each object's health, so this reads the objects. */
export async function healthCauses(app: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const health = textAt(app.live, 'status', 'health', 'status') ?? '';
  const healthOf = ({ listed }: ApplicationResource): string | undefined => textAt(listed, 'health', 'status');
  const entries = resourcesOf(app)
    .filter((entry) => health !== 'Healthy' && !valueAt(entry.listed, 'hook') && keyOf(entry) !== app.key)
    .filter((entry) => UNHEALTHY.includes(healthOf(entry) ?? 'Unknown'))
    .sort((a, b) => a.wave - b.wave);
  const because = `It is ${health}: an Application has the worst health among its objects.`;
  const causes: StuckCause[] = [];
  for (const [index, object] of (await reader.findDeployed(app, isLocal(app), entries)).entries()) {
    const entry = entries[index]!;
    if (isPresent(object) && !(await holds({ object, state: 'ready' }, reader))) {
      causes.push(until('is not Healthy', { object, state: 'ready' }, { because, imposedBy }));
    } else if (healthOf(entry)) {
      const text = `is not Healthy while Argo CD finds ${nameOf(entry)} ${healthOf(entry)}`;
      const repairs = isLocal(app) ? [inspect(entry)] : [];
      const severity = healthOf(entry) === 'Degraded' ? 'broken' : 'waiting';
      causes.push({ text, because: isSecret(entry) ? '' : argoMessageOn(entry), imposedBy, severity, repairs });
    }
  }
  return causes;
}

export async function unsyncedCauses(app: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  if (isSyncing(app) || textAt(app.live, 'status', 'sync', 'status') !== 'OutOfSync') return [];
  const lacking = (await reader.findDeployed(app, isLocal(app), resourcesOf(app))).flatMap((object) =>
    object && !object.live ? nameOf(object) : [],
  );
  const because = lacking.length > 0 ? `Missing: ${listSome(lacking)}.` : '';
  const repairs = [safeRepair(`Sync ${fullNameOf(app)}.`)];
  return [{ text: 'is OutOfSync, and no sync is running', because, imposedBy, repairs }];
}

export function approvalRepair(app: ExistingObject, reader: CachedReader): Repair {
  const approval = `argocd.argoproj.io/deletion-approved=${formatTimestamp(reader.now())}`;
  const text = `Approve what ${fullNameOf(app)} is about to delete.`;
  return { risk: 'destructive', text, kubectl: ['annotate', ...kubectlTarget(app), '--overwrite', approval] };
}
