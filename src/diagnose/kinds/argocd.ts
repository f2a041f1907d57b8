import { hookTypesOf, survivesCascade, syncOption, waveOf } from '../../deployers/argocd/annotations.ts';
import { finalizersOf } from '../../kube/finalizers.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import { textAt } from '../../model/json.ts';
import { fullNameOf, keyOf, nameOf, type Identity } from '../../model/object.ts';
import { makesPods } from '../../model/workload.ts';
import { cascades } from '../../needs/rules/installers.ts';
import { awaited, listSome, sentences, until, type Explainer, type StuckCause } from '../causes/cause.ts';
import { inspect, mergePatch, safeRepair } from '../causes/repairs.ts';
import { blockingWebhooks } from '../causes/webhooks.ts';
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
} from '../live/argocd-status.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { unmet } from '../live/object-state.ts';
import { isPresent, isTerminating, type ExistingObject, type ReadResult } from '../live/observed-object.ts';
import { approvalRepair, errorCauses, failureCauses, healthCauses, syncCauses, unsyncedCauses } from './argocd-sync.ts';

export const applicationExplainer: Explainer = {
  async unready(app, reader) {
    const waits = isSyncing(app) ? await syncCauses(app, 'cannot finish its sync', reader) : [];
    if (waits.length > 0) return waits;
    const causes = [...(await failureCauses(app, reader)), ...(await healthCauses(app, reader))];
    return causes.length > 0 ? causes : unsyncedCauses(app, reader);
  },

  async terminating(app, reader) {
    if (!finalizersOf(app.live).some((name) => name.includes('finalizer.argocd.argoproj.io'))) return [];
    if (isSyncing(app)) {
      const text = `End the running sync of ${fullNameOf(app)}, so that its deletion can begin.`;
      const kubectl = mergePatch(app, { status: { operationState: { phase: 'Terminating' } } });
      const repairs = [{ risk: 'disruptive', text, kubectl } as const];
      const waits = await syncCauses(app, 'is not deleted while its sync runs, and that cannot finish', reader);
      const own = { text: 'is not deleted while its sync runs', because: operationMessage(app), imposedBy };
      return (waits.length > 0 ? waits : [own]).map((cause) => ({ ...cause, repairs }));
    }
    const causes = [
      ...(await deleteHookCauses(app, reader)),
      ...(cascades(app) ? await cascadeCauses(app, reader) : []),
    ];
    return causes.length > 0 ? causes : errorCauses(app, 'cannot be deleted', errorsOf(app), reader);
  },

  async leaves(app, finalizer, reader) {
    if (!finalizer.includes('finalizer.argocd.argoproj.io')) return undefined;
    if (!finalizer.startsWith('resources-')) return 'Its delete hooks never run, or are never cleaned up.';
    const entries = resourcesOf(app);
    const left: readonly Identity[] = isLocal(app) ? (await reader.findAll(entries)).filter(isPresent) : entries;
    if (left.length === 0) return 'None of the objects that its status lists.';
    return `${listSome(left.map(fullNameOf), 6)}, with nothing to manage or delete ${left.length === 1 ? 'it' : 'them'}.`;
  },
};

/** Explains a missing object by the Applications that list it but have not applied it. */
export async function applicationCauses(object: ReadResult, reader: CachedReader): Promise<StuckCause[]> {
  const causes: StuckCause[] = [];
  for (const app of await reader.listAll([APPLICATION])) {
    const entry = isLocal(app) && resourcesOf(app).find((each) => keyOf(each) === object.key);
    if (!entry) continue;
    const result = resultsOf(app).find((each) => keyOf(each) === object.key);
    const where = `${nameOf(app)}, in wave ${entry.wave}`;
    if (isTerminating(app)) {
      const repairs = [safeRepair(`Create ${fullNameOf(object)} again by hand, for as long as it is needed.`)];
      causes.push({ text: `has already been deleted by ${where}`, imposedBy, names: [app], repairs });
    } else if (!isSyncing(app) || result) {
      const hasRun = hasFailed(app) || result !== undefined;
      const text = `does not exist, though it is to be applied by ${where}`;
      const state = hasRun ? 'Its last sync failed.' : 'No sync is running.';
      const because = result ? `Its last sync says: ${argoMessageOn(result)}` : state;
      const repairs = [hasRun ? inspect(app) : safeRepair(`Sync ${fullNameOf(app)}.`)];
      causes.push({ text, because, imposedBy, names: [app], repairs });
    } else {
      const move = `In its source, give ${fullNameOf(object)} a wave no later than that of what needs it.`;
      const text = `does not exist until it is applied by ${where}`;
      causes.push({ text, imposedBy, next: { object: app, state: 'ready' }, cycleRepair: safeRepair(move) });
    }
  }
  return causes;
}

async function cascadeCauses(app: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const entries = resourcesOf(app).filter((entry) => keyOf(entry) !== app.key);
  const observed = await reader.findDeployed(app, isLocal(app), entries);
  const remaining = observed.filter(isPresent).sort((a, b) => waveOf(b) - waveOf(a));
  const queued = remaining.filter((object) => !isTerminating(object) && !survivesCascade(object, app));
  const gone = entries.filter(
    (entry, index) => observed[index] && !observed[index].live && makesPods(observed[index].type),
  );
  const because = sentences(
    'Argo CD deletes the highest wave first, and nothing more while any object is terminating.',
    gone.length > 0 ? `Already gone: ${listSome(gone.map((entry) => `${nameOf(entry)} (wave ${entry.wave})`))}.` : '',
    queued.length > 0 ? `Not yet deleted: ${listSome(queued.map(nameOf))}.` : '',
  );
  const waitFor = (object: ExistingObject): StuckCause => {
    const next = { object, state: 'gone' } as const;
    return { text: `does not go away until ${awaited(next)}, in wave ${waveOf(object)}`, because, imposedBy, next };
  };
  if (remaining.some(isTerminating)) return remaining.filter(isTerminating).map(waitFor);

  const unapproved = queued.filter((object) => syncOption('Delete', object, app) === 'confirm');
  if (unapproved.length > 0 && !('argocd.argoproj.io/deletion-approved' in app.annotations)) {
    const text = `is not deleted until someone approves: ${listSome(unapproved.map(nameOf))} has Delete=confirm`;
    return [{ text, imposedBy: 'author', names: unapproved, repairs: [approvalRepair(app, reader)] }];
  }
  for (const object of queued.filter((each) => waveOf(each) === waveOf(queued[0]!)))
    if ((await blockingWebhooks(object, 'delete', reader)).length > 0) return [waitFor(object)];
  return [];
}

/**
 * Finds the delete hooks that still run. The status does not list them, so this goes by Argo CD's tracking annotation
 * or label.
 */
async function deleteHookCauses(app: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  if (!isLocal(app) || !finalizersOf(app.live).some((name) => /^(pre|post)-delete-finalizer/.test(name))) return [];
  const namespace = textAt(app.live, 'spec', 'destination', 'namespace');
  const tasks = await reader.listAll(['Job.batch', 'Pod'], { namespace });
  const hookOf = (object: ReadResult): string | undefined =>
    hookTypesOf(object)?.find((type) => type.endsWith('Delete'));
  const isTracked = ({ annotations, labels }: ExistingObject): boolean => {
    const trackedBy =
      annotations['argocd.argoproj.io/tracking-id']?.split(':')[0] ?? labels['app.kubernetes.io/instance'];
    return trackedBy === app.name || trackedBy === `${app.namespace}_${app.name}`;
  };
  const hooks = tasks.filter((object) => hookOf(object) && isTracked(object));
  const running = await unmet(hooks, 'ready', reader);
  return running.map((next) =>
    until('does not go away', next, { because: `That is its ${hookOf(next.object)} hook.`, imposedBy }),
  );
}
