rules:
  # projectcalico/calico charts/tigera-operator/values.yaml
  - name: calico-chart
    match:
      kind: [HelmRelease, Application]
      installs: tigera-operator
      values: { manageCRDs: [true, null] }
    provides: { groups: [operator.tigera.io, crd.projectcalico.org], owned: true }
    because: The tigera-operator chart installs this kind.

  # tigera/operator pkg/controller/installation/core_controller.go
  - name: calico-installation-finalizer
    match: { group: operator.tigera.io, kind: Installation }
    finalizer: tigera.io/operator-cleanup
