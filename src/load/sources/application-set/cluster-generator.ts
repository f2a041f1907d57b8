import { matchesLabelSelector } from '../../../kube/label-selector.ts';
import { recordAt, valueAt, type Json } from '../../../model/json.ts';
import { nameOf } from '../../../model/object.ts';
import { normalize } from '../../go-template/text-functions.ts';
import { UnreadSource } from '../../result/errors.ts';
import { LOCAL_CLUSTER } from '../argocd/application.ts';
import type { GeneratorRun, Parameters } from './parameters.ts';

const SECRET_TYPE = { 'argocd.argoproj.io/secret-type': 'cluster' };

export function fromClusters(options: Json, { owner, parent, syntax, remarks }: GeneratorRun): Parameters[] {
  const { clusters = [] } = parent.context.config;
  const selector = valueAt(options, 'selector');
  const selectsAll = Object.values(recordAt(selector)).every((part) => Object.keys(part ?? {}).length === 0);
  const way = 'list them under `clusters` in tideway.yaml';
  if (clusters.length === 0 && !selectsAll)
    throw new UnreadSource('unknown-clusters', `it selects among the clusters that Argo CD knows; ${way}`);
  if (clusters.length === 0) {
    const message = `${nameOf(owner)} is taken to generate for the local cluster alone; if there are others, ${way}.`;
    remarks.assumed.push({ code: 'unknown-clusters', message, origin: owner.origin });
  }
  const chosen = clusters
    .map((cluster) => ({ ...cluster, labels: { ...SECRET_TYPE, ...cluster.labels } }))
    .filter(({ labels }) => matchesLabelSelector(selector, labels));
  // The local cluster has no Secret unless it was given one, and so no labels to select it by.
  const local =
    selectsAll && !clusters.some(({ server }) => server === LOCAL_CLUSTER.server)
      ? [{ ...LOCAL_CLUSTER, labels: {}, annotations: {} }]
      : [];
  const sets = [...chosen, ...local].map(({ name, server, labels, annotations = {} }) =>
    syntax.shape({ name, nameNormalized: normalize(name), server, project: '', metadata: { labels, annotations } }),
  );
  return valueAt(options, 'flatList') === true ? [{ clusters: sets }] : sets;
}
