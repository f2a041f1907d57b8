import { CRD } from '../kube/crd.ts';
import { APPLICATION, HELM_RELEASE, KUSTOMIZATION } from '../kube/gitops-types.ts';
import { CLAIM } from '../kube/volumes.ts';
import { API_SERVICE, WEBHOOK_TYPES } from '../kube/webhooks.ts';
import type { KubeObject } from '../model/object.ts';
import type { Explainer } from './causes/cause.ts';
import { deadBackends } from './causes/webhooks.ts';
import { applicationExplainer } from './kinds/argocd.ts';
import { cliqueSetExplainer } from './kinds/cliques.ts';
import { compositionExplainer, symphonyExplainer } from './kinds/compositions.ts';
import { fluxExplainer } from './kinds/flux.ts';
import { crdExplainer, namespaceExplainer } from './kinds/namespaces-and-crds.ts';
import { podExplainer } from './kinds/pods.ts';
import { apiServiceExplainer } from './kinds/services.ts';
import { claimExplainer, volumeExplainer } from './kinds/volumes.ts';
import { workloadExplainer } from './kinds/workloads.ts';
import { LONG_RUNNING } from './live/object-state.ts';

const WORKLOAD_TYPES = [...LONG_RUNNING, 'ReplicaSet.apps', 'ReplicationController', 'Job.batch'];

/** The kinds that can be stuck for more than their needs, status and finalizers. Add a kind's own explainer here. */
const EXPLAINERS = new Map<string, Explainer>([
  ['Pod', podExplainer],
  ...WORKLOAD_TYPES.map((type) => [type, workloadExplainer] as const),
  [CLAIM, claimExplainer],
  ['PersistentVolume', volumeExplainer],
  ['Namespace', namespaceExplainer],
  [CRD, crdExplainer],
  [API_SERVICE, apiServiceExplainer],
  ...WEBHOOK_TYPES.map((type) => [type, { unready: deadBackends }] as const),
  [APPLICATION, applicationExplainer],
  [KUSTOMIZATION, fluxExplainer],
  [HELM_RELEASE, fluxExplainer],
  ['PodCliqueSet.tideway.dev', cliqueSetExplainer],
  ['PodCliqueSet.grove.io', cliqueSetExplainer],
  ['Composition.tideway.dev', compositionExplainer],
  ['Symphony.tideway.dev', symphonyExplainer],
]);

export function explainerOf({ type }: KubeObject): Explainer {
  return EXPLAINERS.get(type) ?? {};
}
