rules:
  # longhorn/longhorn chart/templates/crds.yaml
  - name: longhorn-chart
    match: { kind: [HelmRelease, Application], installs: longhorn }
    provides: { groups: [longhorn.io], owned: true }
    because: The longhorn chart installs this kind.

  # longhorn/longhorn chart/templates/storageclass.yaml
  - name: longhorn-class
    match:
      kind: [HelmRelease, Application]
      installs: longhorn
      values: { persistence.createStorageClass: [true, null] }
    provides: { group: storage.k8s.io, kind: StorageClass, nameFrom: "'longhorn'" }
    because: Longhorn makes that class when it starts.
