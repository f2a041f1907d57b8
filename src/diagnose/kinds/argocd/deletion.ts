import { hookTypesOf, syncOption, waveOf } from '../../../deployers/argocd/annotations.ts';
import { HELM_KEEP } from '../../../deployers/helm/annotations.ts';
import { CRD } from '../../../kube/crd.ts';
import { finalizersOf } from '../../../kube/finalizers.ts';
import { textAt } from '../../../model/json.ts';
import { keyOf, nameOf } from '../../../model/object.ts';
import { makesPods } from '../../../model/workload.ts';
import { awaited, sentences, some, until, type Cause } from '../../causes/cause.ts';
import { closedWebhooks } from '../../causes/webhooks.ts';
import { entriesOf, imposedBy, isLocal, sight } from '../../live/argocd-status.ts';
import type { Survey } from '../../live/cached-reader.ts';
import { unmet } from '../../live/object-state.ts';
import { isPresent, isTerminating, type Present, type Sighting } from '../../live/observed-object.ts';
import { approve } from './sync.ts';

export async function cascadeCauses(app: Present, reader: Survey): Promise<Cause[]> {
  const entries = entriesOf(app).filter((entry) => keyOf(entry) !== app.key);
  const observed = await sight(app, entries, reader);
  const remaining = observed.filter(isPresent).sort((a, b) => waveOf(b) - waveOf(a));
  const queued = remaining.filter((object) => !isTerminating(object) && !isKept(object, app));
  const gone = entries.filter(
    (entry, index) => observed[index] && !observed[index].live && makesPods(observed[index].type),
  );
  const because = sentences(
    'Argo CD deletes the highest wave first, and nothing more while any object is terminating.',
    gone.length > 0 ? `Already gone: ${some(gone.map((entry) => `${nameOf(entry)} (wave ${entry.wave})`))}.` : '',
    queued.length > 0 ? `Not yet deleted: ${some(queued.map(nameOf))}.` : '',
  );
  const waitFor = (object: Present): Cause => {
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
    const text = `is not deleted until someone approves: ${some(unapproved.map(nameOf))} has Delete=confirm`;
    return [{ text, imposedBy: 'author', names: unapproved, repairs: [approve(app, reader)] }];
  }
  for (const object of queued.filter((each) => waveOf(each) === waveOf(queued[0]!)))
    if ((await closedWebhooks(object, 'delete', reader)).length > 0) return [waitFor(object)];
  return [];
}

function isKept(object: Present, app: Present): boolean {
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
export async function deleteHookCauses(app: Present, reader: Survey): Promise<Cause[]> {
  if (!isLocal(app) || !finalizersOf(app.live).some((name) => /^(pre|post)-delete-finalizer/.test(name))) return [];
  const namespace = textAt(app.live, 'spec', 'destination', 'namespace');
  const tasks = await reader.listAll(['Job.batch', 'Pod'], { namespace });
  const hookOf = (object: Sighting): string | undefined => hookTypesOf(object)?.find((type) => type.endsWith('Delete'));
  const isTracked = ({ annotations, labels }: Present): boolean => {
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
