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
      where: >-
        !(self.spec.?values.?persistence.?createStorageClass.orValue(true) == false ||
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s,
        s.?helm.?valuesObject.?persistence.?createStorageClass.orValue(true) == false ||
        s.?helm.?values.orValue('').matches('persistence:[\\s\\S]*createStorageClass: .?false') ||
        s.?helm.?parameters.orValue([]).exists(p, p.name == 'persistence.createStorageClass' && p.value == 'false')))
    provides: { group: storage.k8s.io, kind: StorageClass, nameFrom: "'longhorn'" }
    because: Longhorn makes that class when it starts.
