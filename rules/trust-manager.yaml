rules:
  # cert-manager/trust-manager deploy/charts/trust-manager/values.yaml
  - name: trust-manager-chart
    match:
      kind: [HelmRelease, Application]
      installs: trust-manager
      values: { crds.enabled: [true, null] }
    provides: { groups: [trust.cert-manager.io], owned: true }
    because: The trust-manager chart installs this kind.

  # cert-manager/trust-manager pkg/apis/trust/v1alpha1/types_bundle.go: the trust namespace is cert-manager by default.
  - name: trust-manager-source-secret
    match: { group: trust.cert-manager.io, kind: Bundle }
    to: ready
    needs:
      group: ''
      kind: Secret
      namespace: cert-manager
      nameFrom: self.spec.sources.map(source, source.?secret.?name.orValue(''))
      state: exists
    because: A Bundle takes certificates from that Secret.

  # cert-manager/trust-manager pkg/apis/trust/v1alpha1/types_bundle.go: the trust namespace is cert-manager by default.
  - name: trust-manager-source-config-map
    match: { group: trust.cert-manager.io, kind: Bundle }
    to: ready
    needs:
      group: ''
      kind: ConfigMap
      namespace: cert-manager
      nameFrom: self.spec.sources.map(source, source.?configMap.?name.orValue(''))
      state: exists
    because: A Bundle takes certificates from that ConfigMap.

  # cert-manager/trust-manager pkg/apis/trust/v1alpha1/types_bundle.go
  - name: trust-manager-status
    match: { group: trust.cert-manager.io, kind: Bundle }
    finalizer: false
    readyWhen: self.status.conditions.exists(c, c.type == 'Synced' && c.status == 'True')
