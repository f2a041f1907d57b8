import { PART_OF } from '../../cliques/model/labels.ts';
import { diagnose } from '../../diagnose/diagnose.ts';
import { replicasOf } from '../../diagnose/kinds/cliques.ts';
import { Survey } from '../../diagnose/live/cached-reader.ts';
import { present } from '../../diagnose/live/observed-object.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { stuckFinding } from '../data/blockers.ts';
import { objectRefOf } from '../data/object-ref.ts';
import type { Report } from '../data/page-data.ts';
import { cliqueSetView } from './clique-set-view.ts';
import { readOwnResource, verdictOfResource } from './custom-resources.ts';
import type { Look } from './feed.ts';
import type { UiClients } from './stack-report.ts';

export async function readCliqueSetReport(site: UiClients, { namespace, name }: StackId): Promise<Look<Report>> {
  const { live, watched } = await readOwnResource(site, 'PodCliqueSet', { namespace, name });
  if (!live)
    return { value: undefined, absence: `There is no PodCliqueSet ${name} in namespace ${namespace}`, watched };
  const [set, survey] = [present(live), new Survey(site)];
  const verdict = verdictOfResource(live);
  const [replicas, diagnosis, pods] = await Promise.all([
    replicasOf(set, survey),
    verdict.tone === 'good' ? undefined : diagnose(site, set),
    survey.typeFor({ group: '', kind: 'Pod' }),
  ]);
  const start = cliqueSetView(replicas, 'start-up');
  const cards = new Map(start.cards.map(({ id }, card) => [id, card]));
  const context = {
    picture: start.id,
    cardOf: (object: KubeObject) => cards.get(objectRefOf(object).id),
    hasFailed: verdict.tone === 'bad',
    kubectlFlags: site.kubectlFlags,
  };
  const value = {
    title: `${namespace}/${name}`,
    source: 'PodCliqueSet',
    verdict,
    pictures: [start, cliqueSetView(replicas, 'stop')],
    findings: diagnosis?.stuck ? [stuckFinding(verdict.sentence, [], diagnosis, context)] : [],
    notes: [{ title: 'Could not see', items: survey.unseen.map(({ message }) => ({ text: message })) }],
    timelines: [],
  };
  const collection = { type: pods!, namespace, labels: { [PART_OF]: name } };
  return { value, watched: [...watched, { cluster: site.cluster, collection }] };
}
