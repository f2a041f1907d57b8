import { APPLICATION } from '../deployers/argocd/annotations.ts';
import { HELM_RELEASE, KUSTOMIZATION } from '../deployers/flux/depends-on.ts';
import { CRD } from '../kube/crd.ts';
import type { KubeObject } from '../model/object.ts';
import type { Explainer } from './cause.ts';
import { application } from './kinds/argocd/application.ts';
import { cliqueSet } from './kinds/cliques.ts';
import { composition, symphony } from './kinds/compositions.ts';
import { fluxRelease } from './kinds/flux.ts';
import { definition, namespace } from './kinds/holders.ts';
import { node, pod } from './kinds/pods.ts';
import { apiService, ingress, webhookConfiguration } from './kinds/services.ts';
import { claim, volume } from './kinds/volumes.ts';
import { workload } from './kinds/workloads.ts';

/** The kinds that have more to say than their needs, status and finalizers do. Add a kind's own explainer here. */
export function explainerOf({ type }: KubeObject): Explainer {
  switch (type) {
    case 'Pod':
      return pod;
    case 'Deployment.apps':
    case 'StatefulSet.apps':
    case 'DaemonSet.apps':
    case 'ReplicaSet.apps':
    case 'ReplicationController':
    case 'Job.batch':
      return workload;
    case 'PersistentVolumeClaim':
      return claim;
    case 'PersistentVolume':
      return volume;
    case 'Namespace':
      return namespace;
    case CRD:
      return definition;
    case 'APIService.apiregistration.k8s.io':
      return apiService;
    case 'MutatingWebhookConfiguration.admissionregistration.k8s.io':
    case 'ValidatingWebhookConfiguration.admissionregistration.k8s.io':
      return webhookConfiguration;
    case 'Ingress.networking.k8s.io':
      return ingress;
    case 'Node':
      return node;
    case APPLICATION:
      return application;
    case KUSTOMIZATION:
    case HELM_RELEASE:
      return fluxRelease;
    case 'PodCliqueSet.tideway.dev':
    case 'PodCliqueSet.grove.io':
      return cliqueSet;
    case 'Composition.tideway.dev':
      return composition;
    case 'Symphony.tideway.dev':
      return symphony;
    default:
      return {};
  }
}
