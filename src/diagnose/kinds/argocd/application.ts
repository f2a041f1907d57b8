import { finalizersOf } from '../../../kube/finalizers.ts';
import { APPLICATION } from '../../../kube/gitops-types.ts';
import { parseGroupKind } from '../../../kube/group-kind.ts';
import { fullNameOf, keyOf, nameOf, type Identity } from '../../../model/object.ts';
import { cascades } from '../../../needs/rules/installers.ts';
import { listSome, type Explainer, type StuckCause } from '../../causes/cause.ts';
import { inspect, mergePatch, safeRepair } from '../../causes/repairs.ts';
import {
  applicationResources,
  argoMessageOn,
  errorsOf,
  hasFailed,
  imposedBy,
  isLocal,
  isSyncing,
  operationMessage,
  resultsOf,
} from '../../live/argocd-status.ts';
import type { CachedReader } from '../../live/cached-reader.ts';
import { isPresent, isTerminating, type ReadResult } from '../../live/observed-object.ts';
import { cascadeCauses, deleteHookCauses } from './deletion.ts';
import { errorCauses, failureCauses, healthCauses, syncCauses, unsyncedCauses } from './sync.ts';

export const applicationExplainer: Explainer = {
  async unready(app, reader) {
    const waits = isSyncing(app) ? await syncCauses(app, 'cannot finish its sync', reader) : [];
    if (waits.length > 0) return waits;
    const refusals = await failureCauses(app, reader);
    const causes = [...refusals, ...(await healthCauses(app, reader))];
    return causes.length > 0 ? causes : unsyncedCauses(app, reader);
  },

  async terminating(app, reader) {
    if (!finalizersOf(app.live).some((name) => name.includes('finalizer.argocd.argoproj.io'))) return [];
    if (isSyncing(app)) {
      const text = `End the running sync of ${fullNameOf(app)}, so that its deletion can begin.`;
      const kubectl = mergePatch(app, { status: { operationState: { phase: 'Terminating' } } });
      const repairs = [{ risk: 'disruptive', text, kubectl } as const];
      const waits = await syncCauses(app, 'is not deleted while its sync runs, and that cannot finish', reader);
      if (waits.length > 0) return waits.map((cause) => ({ ...cause, repairs }));
      return [
        {
          text: 'is not deleted while its sync runs',
          because: operationMessage(app),
          imposedBy,
          repairs,
        },
      ];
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
    const entries = applicationResources(app);
    const left: readonly Identity[] = isLocal(app) ? (await reader.findAll(entries)).filter(isPresent) : entries;
    if (left.length === 0) return 'None of the objects that its status lists.';
    return `${listSome(left.map(fullNameOf), 6)}, with nothing to manage or delete ${left.length === 1 ? 'it' : 'them'}.`;
  },
};

/** Explains a missing object by the Applications that list it but have not applied it. */
export async function applicationCauses(object: ReadResult, reader: CachedReader): Promise<StuckCause[]> {
  const causes: StuckCause[] = [];
  for (const app of (await reader.list(parseGroupKind(APPLICATION))) ?? []) {
    const entry = isLocal(app) && applicationResources(app).find((each) => keyOf(each) === object.key);
    if (!entry) continue;
    const result = resultsOf(app).find((each) => keyOf(each) === object.key);
    const where = `${nameOf(app)}, in wave ${entry.wave}`;
    if (isTerminating(app)) {
      const repairs = [safeRepair(`Create ${fullNameOf(object)} again by hand, for as long as it is needed.`)];
      causes.push({ text: `has already been deleted by ${where}`, imposedBy, names: [app], repairs });
    } else if (!isSyncing(app) || result) {
      const hasRun = hasFailed(app) || result !== undefined;
      const text = `does not exist, though it is to be applied by ${where}`;
      const because = result
        ? `Its last sync says: ${argoMessageOn(result)}`
        : hasRun
          ? 'Its last sync failed.'
          : 'No sync is running.';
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
