rules:
  # hashicorp/vault-secrets-operator chart/crds, main.go: not owned, as its pre-delete hook removes finalizers.
  - name: vault-secrets-chart
    match:
      kind: [HelmRelease, Application]
      installs: vault-secrets-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [secrets.hashicorp.com] }
    because: The vault-secrets-operator chart installs this kind.

  # hashicorp/vault-secrets-operator api/v1beta1/common.go, helpers/secrets.go
  - name: vault-secrets-destination
    match:
      group: secrets.hashicorp.com
      kind: [VaultStaticSecret, VaultDynamicSecret, VaultPKISecret]
      where: self.spec.destination.create
    provides: { kind: Secret, nameFrom: self.spec.destination.name, owned: true }
    because: The operator writes that Secret with what it reads from Vault.

  # hashicorp/vault-secrets-operator common/common.go: a reference with a slash is in another namespace.
  - name: vault-secrets-authentication
    match:
      group: secrets.hashicorp.com
      kind: [VaultStaticSecret, VaultDynamicSecret, VaultPKISecret]
      where: "!self.spec.vaultAuthRef.contains('/')"
    to: ready
    needs: { group: secrets.hashicorp.com, kind: VaultAuth, nameFrom: self.spec.vaultAuthRef, state: exists }
    because: The operator logs in to Vault as that VaultAuth says.
