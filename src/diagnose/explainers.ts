import { CRD } from '../kube/crd.ts';
import { APPLICATION, HELM_RELEASE, KUSTOMIZATION } from '../kube/gitops-types.ts';
import { CLAIM } from '../kube/volumes.ts';
import { API_SERVICE, WEBHOOK_TYPES } from '../kube/webhooks.ts';
import type { KubeObject } from '../model/object.ts';
import type { Explainer } from './causes/cause.ts';
import { deadBackends } from './causes/webhooks.ts';
import { application } from './kinds/argocd/application.ts';
import { cliqueSet } from './kinds/cliques.ts';
import { composition, symphony } from './kinds/compositions.ts';
import { fluxRelease } from './kinds/flux.ts';
import { definition, namespace } from './kinds/namespaces-and-crds.ts';
import { pod } from './kinds/pods.ts';
import { apiService } from './kinds/services.ts';
import { claim, volume } from './kinds/volumes.ts';
import { workload } from './kinds/workloads.ts';
import { LONG_RUNNING } from './live/object-state.ts';

const WORKLOAD_TYPES = [...LONG_RUNNING, 'ReplicaSet.apps', 'ReplicationController', 'Job.batch'];

/** The kinds that can be stuck for more than their needs, status and finalizers. Add a kind's own explainer here. */
const EXPLAINERS = new Map<string, Explainer>([
  ['Pod', pod],
  ...WORKLOAD_TYPES.map((type) => [type, workload] as const),
  [CLAIM, claim],
  ['PersistentVolume', volume],
  ['Namespace', namespace],
  [CRD, definition],
  [API_SERVICE, apiService],
  ...WEBHOOK_TYPES.map((type) => [type, { unready: deadBackends }] as const),
  [APPLICATION, application],
  [KUSTOMIZATION, fluxRelease],
  [HELM_RELEASE, fluxRelease],
  ['PodCliqueSet.tideway.dev', cliqueSet],
  ['PodCliqueSet.grove.io', cliqueSet],
  ['Composition.tideway.dev', composition],
  ['Symphony.tideway.dev', symphony],
]);

export function explainerOf({ type }: KubeObject): Explainer {
  return EXPLAINERS.get(type) ?? {};
}
