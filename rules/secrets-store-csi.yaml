rules:
  # kubernetes-sigs/secrets-store-csi-driver charts/secrets-store-csi-driver/templates/crds-upgrade-hook.yaml
  - name: secrets-store-csi-chart
    match:
      kind: [HelmRelease, Application]
      installs: secrets-store-csi-driver
      values: { linux.crds.enabled: [true, null] }
    provides: { groups: [secrets-store.csi.x-k8s.io] }
    because: The secrets-store-csi-driver chart installs this kind.

  # kubernetes-sigs/secrets-store-csi-driver charts/secrets-store-csi-driver/templates/csidriver.yaml
  - name: secrets-store-csi-driver
    match: { kind: [HelmRelease, Application], installs: secrets-store-csi-driver }
    provides: { group: storage.k8s.io, kind: CSIDriver, nameFrom: "'secrets-store.csi.k8s.io'", owned: true }
    because: The secrets-store-csi-driver chart registers that driver.

  # kubernetes-sigs/secrets-store-csi-driver controllers/secretproviderclasspodstatus_controller.go
  - name: secrets-store-csi-synced-secret
    match: { group: secrets-store.csi.x-k8s.io, kind: SecretProviderClass }
    provides:
      kind: Secret
      nameFrom: self.spec.secretObjects.map(secret, secret.secretName)
      withPodsOf:
        where: >-
          (other.kind == 'Pod' ? other.spec : other.spec.template.spec).volumes.exists(volume,
          volume.?csi.?volumeAttributes.?secretProviderClass.orValue('') == self.metadata.name)
    because: The Secrets Store CSI driver writes that Secret only once a pod mounts its SecretProviderClass.

  # kubernetes-sigs/secrets-store-csi-driver controllers: none reconciles a class.
  - name: secrets-store-csi-passive-class
    match: { group: secrets-store.csi.x-k8s.io, kind: SecretProviderClass }
    finalizer: false
    readyWhen: 'true'
