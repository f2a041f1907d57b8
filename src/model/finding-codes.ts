/** The stable codes of findings, each with what it means in a line. */
export const CODES = {
  'wait-cycle': 'The order waits for an object that needs something which comes later.',
  'order-cycle': 'The declared order waits for itself.',
  'wave-conflict': 'Install and teardown want opposite orders, and one number sets both.',
  'never-applied': 'An object needs another that is not there in this phase.',
  'never-deleted': 'A deletion waits for an object that nothing deletes.',
  'never-ready': 'The deployer waits for an object that cannot become ready.',
  'deleted-too-early': 'An object is deleted while another still needs it.',
  'finalizer-stranded': 'What removes a finalizer goes before the object that carries it.',
  'unknown-kind': 'The deployer looks up a kind before anything has installed it.',
  'webhook-unavailable': 'A fail-closed webhook is registered while its backend is down.',
  'apiservice-unavailable': 'An APIService outlives its backend, so a namespace cannot terminate.',
  'traffic-denied': 'A NetworkPolicy isolates pods before the policy that allows their traffic exists.',
  'early-write': 'A write can come before what it needs, and the deployer does not retry.',
  'needs-retry': 'A write can come before what it needs, so the deployer has to retry.',
  'retry-blocked': 'A refused write is not retried while its wave waits for an object that needs it.',
  'left-unready': 'The deployer finishes without waiting for a workload that cannot start.',
  'possible-finalizer': 'An operator can go before an object that may carry its finalizer.',
  'order-yielded': "Tideway's teardown departs from the mirrored order, to meet a need.",
  'data-loss': 'An update deletes a Namespace, a claim or a CRD that only changes its owner or its role.',
  'lost-in-move': 'The former owner of an object deletes it after the new one has applied it.',
  'ownership-conflict': 'The deployer refuses an object that exists and is not marked as its own.',
  'hook-exists': 'Helm cannot create a hook, since an object of its name is still there.',
  'pruned-while-needed': 'An update prunes an object that something still needs.',
  'dropped-while-needed': 'An update drops a key, a rule, a port or a version that something still needs.',
  'missing-content': 'An object needs a key, a rule, a port or a version that the update does not bring.',
  'rollout-blocked': 'A new pod waits for what an old one has, and the old one waits for the new.',
  'already-taken': 'An object wants a port, a host or a volume that another still has.',
  'over-quota': 'A ResourceQuota has no room for an object while the others are there.',
  'immutable-field': 'An update changes a field that Kubernetes does not let change.',
  'stored-version-removed': 'An update removes a version from a CRD while objects may be stored in it.',
  'not-on-cluster': 'An object needs another, a key or a kind that neither the input nor the cluster has.',
  'missing-dependency': 'A dependsOn names an object that is not there.',
  'missing-source': 'A sourceRef or a chartRef names an object that is not there.',
  'missing-path': 'A source or a kustomization names a file or a folder that is not there.',
  'build-failed': 'A chart or an overlay cannot be built.',
  'clique-cycle': 'The cliques of a PodCliqueSet start after each other.',
  'unknown-clique': 'A PodCliqueSet names a clique that it does not have.',
  'unreachable-quorum': 'A clique or a scaling group has fewer replicas than its minAvailable.',
} as const;

export type Code = keyof typeof CODES;

export function isCode(text: string | undefined): text is Code {
  return text !== undefined && Object.hasOwn(CODES, text);
}
