import { hookTypesOf, syncOption, waveOf } from '../../../deployers/argocd/annotations.ts';
import { HELM_KEEP } from '../../../deployers/helm/annotations.ts';
import { CRD } from '../../../kube/crd.ts';
import { finalizersOf } from '../../../kube/finalizers.ts';
import { textAt } from '../../../model/json.ts';
import { keyOf, nameOf } from '../../../model/object.ts';
import { makesPods } from '../../../model/workload.ts';
import { awaited, listSome, sentences, until, type StuckCause } from '../../causes/cause.ts';
import { blockingWebhooks } from '../../causes/webhooks.ts';
import { applicationResources, imposedBy, isLocal, readApplicationResources } from '../../live/argocd-status.ts';
import type { CachedReader } from '../../live/cached-reader.ts';
import { unmet } from '../../live/object-state.ts';
import { isPresent, isTerminating, type ExistingObject, type ReadResult } from '../../live/observed-object.ts';
import { approvalRepair } from './sync.ts';

export async function cascadeCauses(app: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const entries = applicationResources(app).filter((entry) => keyOf(entry) !== app.key);
  const observed = await readApplicationResources(app, entries, reader);
  const remaining = observed.filter(isPresent).sort((a, b) => waveOf(b) - waveOf(a));
  const queued = remaining.filter((object) => !isTerminating(object) && !isKept(object, app));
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
    return {
      text: `does not go away until ${awaited(next)}, in wave ${waveOf(object)}`,
      because,
      imposedBy,
      next,
    };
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

function isKept(object: ExistingObject, app: ExistingObject): boolean {
  const isOwned = (object.live.metadata.ownerReferences?.length ?? 0) > 0;
  return (
    isOwned ||
    object.type === CRD ||
    object.annotations[HELM_KEEP] === 'keep' ||
    syncOption('Delete', object, app) === 'false'
  );
}

/**
 * Finds the delete hooks that still run. The status does not list them, so this goes by Argo CD's tracking annotation
 * or label.
 */
export async function deleteHookCauses(app: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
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
