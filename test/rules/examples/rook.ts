import { chartUnless, finalizer, makes, needs, release, reports } from '../example.ts';

const cluster = 'CephCluster.ceph.rook.io ceph';
const pool = 'CephBlockPool.ceph.rook.io fast';
const kinds = ['CephCluster', 'CephBlockPool', 'CephFilesystem', 'CephObjectStore', 'CephObjectStoreUser'];

export default [
  chartUnless('rook-ceph', 'crds.enabled=false', 'CephCluster.ceph.rook.io', 'operator'),
  makes(release('rook-ceph-cluster'), 'StorageClass.storage.k8s.io/ceph-block', 'left behind'),
  makes(
    release('rook-ceph-cluster', 'values: {cephBlockPools: []}'),
    'StorageClass.storage.k8s.io/ceph-block',
    'not made',
  ),
  needs(pool, [cluster], 'ready: CephCluster ceph ready'),
  needs(cluster, [pool, 'CephBlockPool.ceph.rook.io elsewhere/slow'], 'delete: CephBlockPool fast gone'),
  kinds.map((kind) => finalizer(`${kind}.ceph.rook.io sample`, `${kind.toLowerCase()}.ceph.rook.io`)),
  reports(cluster, 'phase: Connected'),
  reports(pool, 'phase: Ready'),
  makes('CephObjectStoreUser.ceph.rook.io ada spec: {store: s3}', 'Secret/rook-ceph-object-user-s3-ada', 'left behind'),
  makes('ObjectBucketClaim.objectbucket.io logs', 'Secret/logs', 'left behind'),
  makes('ObjectBucketClaim.objectbucket.io logs', 'ConfigMap/logs', 'left behind'),
];
