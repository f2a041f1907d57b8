rules:
  # rook/rook deploy/charts/rook-ceph/templates/resources.yaml
  - name: rook-chart
    match:
      kind: [HelmRelease, Application]
      installs: rook-ceph
      values: { crds.enabled: [true, null] }
    provides: { groups: [ceph.rook.io, objectbucket.io], owned: true }
    because: The rook-ceph chart installs this kind.

  # rook/rook deploy/charts/rook-ceph-cluster/values.yaml
  - name: rook-block-class
    match:
      kind: [HelmRelease, Application]
      installs: rook-ceph-cluster
      values: { cephBlockPools: null }
    provides: { group: storage.k8s.io, kind: StorageClass, nameFrom: "'ceph-block'" }
    because: The rook-ceph-cluster chart makes that class.

  # rook/rook pkg/operator/ceph/pool/controller.go, and those beside it
  - name: rook-cluster-first
    match: { group: ceph.rook.io, kind: [CephBlockPool, CephFilesystem, CephObjectStore, CephObjectStoreUser] }
    to: ready
    needs: { group: ceph.rook.io, kind: CephCluster, count: 1 }
    because: Rook makes it only once the CephCluster of its namespace is ready.

  # rook/rook pkg/operator/ceph/cluster/dependents.go
  - name: rook-cluster-last
    match: { group: ceph.rook.io, kind: CephCluster }
    to: delete
    needs:
      group: ceph.rook.io
      kind:
        - CephBlockPool
        - CephFilesystem
        - CephObjectStore
        - CephObjectStoreUser
        - CephRBDMirror
        - CephFilesystemMirror
        - CephObjectZone
        - CephObjectZoneGroup
        - CephObjectRealm
        - CephNFS
        - CephClient
      state: gone
    because: Rook does not remove a CephCluster while its namespace has pools, file systems or stores.

  # rook/rook pkg/operator/ceph/controller/finalizer.go
  - name: rook-cluster-finalizer
    match: { group: ceph.rook.io, kind: CephCluster }
    finalizer: cephcluster.ceph.rook.io

  # rook/rook pkg/operator/ceph/controller/finalizer.go
  - name: rook-pool-finalizer
    match: { group: ceph.rook.io, kind: CephBlockPool }
    finalizer: cephblockpool.ceph.rook.io

  # rook/rook pkg/operator/ceph/controller/finalizer.go
  - name: rook-filesystem-finalizer
    match: { group: ceph.rook.io, kind: CephFilesystem }
    finalizer: cephfilesystem.ceph.rook.io

  # rook/rook pkg/operator/ceph/controller/finalizer.go
  - name: rook-store-finalizer
    match: { group: ceph.rook.io, kind: CephObjectStore }
    finalizer: cephobjectstore.ceph.rook.io

  # rook/rook pkg/operator/ceph/controller/finalizer.go
  - name: rook-user-finalizer
    match: { group: ceph.rook.io, kind: CephObjectStoreUser }
    finalizer: cephobjectstoreuser.ceph.rook.io

  # rook/rook pkg/apis/ceph.rook.io/v1/types.go
  - name: rook-status
    match:
      group: ceph.rook.io
      kind: [CephCluster, CephBlockPool, CephFilesystem, CephObjectStore, CephObjectStoreUser]
    readyWhen: self.status.phase in ['Ready', 'Connected']

  # rook/rook pkg/operator/ceph/object/user/controller.go
  - name: rook-user-secret
    match: { group: ceph.rook.io, kind: CephObjectStoreUser }
    provides: { kind: Secret, nameFrom: "'rook-ceph-object-user-' + self.spec.store + '-' + self.metadata.name" }
    because: Rook writes the keys of the user to that Secret.

  # rook/rook Documentation/Storage-Configuration/Object-Storage-RGW/object-storage.md
  - name: rook-bucket-secret
    match: { group: objectbucket.io, kind: ObjectBucketClaim }
    provides: { kind: Secret }
    because: That Secret is written when the bucket is provisioned.

  # rook/rook Documentation/Storage-Configuration/Object-Storage-RGW/object-storage.md
  - name: rook-bucket-config-map
    match: { group: objectbucket.io, kind: ObjectBucketClaim }
    provides: { kind: ConfigMap }
    because: That ConfigMap is written when the bucket is provisioned.
