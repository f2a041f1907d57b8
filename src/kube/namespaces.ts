/** The namespaces that every cluster has. */
export const SYSTEM_NAMESPACES: ReadonlySet<string> = new Set([
  'default',
  'kube-system',
  'kube-public',
  'kube-node-lease',
]);

const FROM_KUBERNETES = new Set([
  'ServiceAccount/default',
  'ConfigMap/kube-root-ca.crt',
  'PriorityClass.scheduling.k8s.io/system-cluster-critical',
  'PriorityClass.scheduling.k8s.io/system-node-critical',
]);
const FROM_ADD_ONS = new Set(['ConfigMap/openshift-service-ca.crt', 'ConfigMap/istio-ca-root-cert']);

/** Whether Kubernetes itself creates this object, in every namespace or once in every cluster. */
export function isCreatedByKubernetes(type: string, name: string): boolean {
  return FROM_KUBERNETES.has(`${type}/${name}`);
}

/** Whether Kubernetes, OpenShift or Istio creates this object unasked, so that nobody loses it with its namespace. */
export function isCreatedAutomatically(type: string, name: string): boolean {
  return isCreatedByKubernetes(type, name) || FROM_ADD_ONS.has(`${type}/${name}`);
}
