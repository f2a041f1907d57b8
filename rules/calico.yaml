rules:
  # projectcalico/calico charts/tigera-operator/values.yaml
  - name: calico-chart
    match:
      kind: [HelmRelease, Application]
      installs: tigera-operator
      where: >-
        !(self.spec.?values.?manageCRDs.orValue(true) == false ||
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s,
        s.?helm.?valuesObject.?manageCRDs.orValue(true) == false ||
        s.?helm.?values.orValue('').matches('manageCRDs: .?false') ||
        s.?helm.?parameters.orValue([]).exists(p, p.name == 'manageCRDs' && p.value == 'false')))
    provides: { groups: [operator.tigera.io, crd.projectcalico.org], owned: true }
    because: The tigera-operator chart installs this kind.

  # tigera/operator pkg/controller/installation/core_controller.go
  - name: calico-installation-finalizer
    match: { group: operator.tigera.io, kind: Installation }
    finalizer: tigera.io/operator-cleanup
