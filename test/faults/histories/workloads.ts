import type { EmbeddedCluster } from '../../../src/cluster/embedded/embedded-cluster.ts';
import { hasStatus } from '../../../src/cluster/port.ts';
import { FAILING_IMAGE } from '../../histories/items.ts';
import { addressOf } from '../../histories/snapshot.ts';

const MANAGER = { manager: 'kube-controller-manager' };

/** Plays the controllers of Deployments, StatefulSets and Jobs. They make claims but no pods, and take no time. */
export function runWorkloads(cluster: EmbeddedCluster): void {
  const unlessGone = (write: Promise<unknown>) =>
    void write.catch((error) => hasStatus(error, 403, 404) || Promise.reject(error));
  const setStatus = (live: any, status: any) =>
    unlessGone(cluster.patch(addressOf(live), { status }, { ...MANAGER, subresource: 'status' }));

  /** The ordinals that each StatefulSet has pods for, by its UID. */
  const ordinalsOf = new Map<string, number[]>();

  /** Like the real controller, it touches only the claims of the pods that the set has or is to have. */
  function tendClaims({ apiVersion, kind, metadata: { name, namespace, uid }, spec }: any): void {
    const { whenDeleted, whenScaled } = spec.persistentVolumeClaimRetentionPolicy ?? {};
    const owner = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
    const ownerReferences = whenDeleted === 'Delete' ? [owner] : [];
    const claims = [...cluster.objects()].filter(
      (live) => live.kind === 'PersistentVolumeClaim' && live.metadata.namespace === namespace,
    );
    const wanted = Array.from({ length: spec.replicas }, (_, index) => (spec.ordinals?.start ?? 0) + index);
    const ordinals = new Set([...wanted, ...(ordinalsOf.get(uid) ?? [])]);
    ordinalsOf.set(uid, wanted);
    for (const template of spec.volumeClaimTemplates ?? []) {
      for (const ordinal of ordinals) {
        const metadata = {
          ...template.metadata,
          name: `${template.metadata.name}-${name}-${ordinal}`,
          namespace,
          labels: spec.selector.matchLabels,
          ownerReferences,
        };
        const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: template.spec };
        const address = addressOf(claim);
        if (!wanted.includes(ordinal) && whenScaled === 'Delete') unlessGone(cluster.delete(address));
        else if (claims.some((live) => live.metadata.name === metadata.name))
          unlessGone(cluster.patch(address, { metadata: { ownerReferences } }, MANAGER));
        else if (wanted.includes(ordinal)) unlessGone(cluster.create(address, claim, MANAGER));
      }
    }
  }

  cluster.onChange((event, live: any) => {
    const { kind, metadata, spec, status } = live;
    if (event === 'DELETED' || metadata.deletionTimestamp) return;
    if (kind === 'Job' && event === 'ADDED' && !spec.suspend) {
      const type = spec.template.spec.containers[0].image === FAILING_IMAGE ? 'Failed' : 'Complete';
      setStatus(live, { conditions: [{ type, status: 'True' }] });
    }
    if ((kind !== 'Deployment' && kind !== 'StatefulSet') || status?.observedGeneration === metadata.generation) return;
    if (kind === 'StatefulSet') tendClaims(live);
    const counts = ['replicas', 'readyReplicas', 'updatedReplicas', 'availableReplicas'];
    setStatus(live, {
      observedGeneration: metadata.generation,
      ...Object.fromEntries(counts.map((count) => [count, spec.replicas])),
    });
  });
}
