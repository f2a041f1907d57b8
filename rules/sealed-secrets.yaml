rules:
  # bitnami-labs/sealed-secrets helm/sealed-secrets/crds
  - name: sealed-secrets-chart
    match:
      kind: [HelmRelease, Application]
      installs: sealed-secrets
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [bitnami.com], kinds: [SealedSecret], owned: true }
    because: The sealed-secrets chart installs this kind.

  # bitnami-labs/sealed-secrets pkg/apis/sealedsecrets/v1alpha1/sealedsecret_expansion.go
  - name: sealed-secrets-owned-secret
    match:
      group: bitnami.com
      kind: SealedSecret
      where: >-
        self.spec.?template.?metadata.?annotations[?'sealedsecrets.bitnami.com/skip-set-owner-references'].orValue('')
        != 'true'
    provides:
      kind: Secret
      owned: true
      # A Secret that is patched keeps the keys that others gave it.
      keysFrom: >-
        [self, self.spec.?template.orValue({})].exists(part,
        part.?metadata.?annotations[?'sealedsecrets.bitnami.com/patch'].orValue('') == 'true') ? [] :
        self.spec.encryptedData.map(key, key) + self.spec.?template.?data.orValue({}).map(key, key)
    because: The controller decrypts the SealedSecret into that Secret.

  # bitnami-labs/sealed-secrets pkg/apis/sealedsecrets/v1alpha1/sealedsecret_expansion.go
  - name: sealed-secrets-orphan-secret
    match:
      group: bitnami.com
      kind: SealedSecret
      where: >-
        self.spec.?template.?metadata.?annotations[?'sealedsecrets.bitnami.com/skip-set-owner-references'].orValue('')
        == 'true'
    provides: { kind: Secret }
    because: The controller decrypts the SealedSecret into that Secret.

  # bitnami-labs/sealed-secrets pkg/controller/controller.go
  - name: sealed-secrets-status
    match: { group: bitnami.com, kind: SealedSecret }
    finalizer: false
    readyWhen: self.status.conditions.exists(c, c.type == 'Synced' && c.status == 'True')
    failedWhen: self.status.conditions.exists(c, c.type == 'Synced' && c.status == 'False')
