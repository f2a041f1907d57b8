rules:
  # external-secrets/external-secrets deploy/charts/external-secrets/values.yaml
  - name: external-secrets-chart
    match:
      kind: [HelmRelease, Application]
      installs: external-secrets
      values: { installCRDs: [true, null] }
    provides: { groups: [external-secrets.io, generators.external-secrets.io], owned: true }
    because: The external-secrets chart installs this kind.

  # external-secrets/external-secrets README.md
  - name: external-secrets-package
    match: { kind: Subscription, installs: external-secrets-operator }
    provides: { groups: [external-secrets.io, generators.external-secrets.io] }
    because: The External Secrets package installs this kind.

  # external-secrets/external-secrets apis/externalsecrets/v1/externalsecret_types.go
  - name: external-secrets-owned-secret
    match:
      group: external-secrets.io
      kind: ExternalSecret
      where: >-
        self.spec.?target.?creationPolicy.orValue('Owner') == 'Owner' &&
        self.spec.?target.?manifest.?kind.orValue('Secret') == 'Secret'
    provides:
      kind: Secret
      nameFrom: self.spec.?target.?name.orValue(self.metadata.name)
      owned: true
      # externalsecret_controller_template.go: a template's data replaces what was fetched, unless it is merged.
      keysFrom: >-
        [self.spec.?target.?template.orValue({})].map(template,
        self.spec.?refreshPolicy.orValue('') == 'CreatedOnce' || self.spec.?target.?immutable.orValue(false) ||
        size(template.?templateFrom.orValue([])) > 0 ? [] :
        size(template.?data.orValue({})) > 0 && template.?mergePolicy.orValue('Replace') == 'Replace' ?
        template.data.map(key, key) :
        size(self.spec.?dataFrom.orValue([])) > 0 ? [] :
        self.spec.?data.orValue([]).map(entry, entry.secretKey) + template.?data.orValue({}).map(key, key))[0]
    because: External Secrets writes that Secret when it syncs the ExternalSecret.

  # external-secrets/external-secrets apis/externalsecrets/v1/externalsecret_types.go
  - name: external-secrets-orphan-secret
    match:
      group: external-secrets.io
      kind: ExternalSecret
      where: >-
        self.spec.?target.?creationPolicy.orValue('Owner') in ['Orphan', 'CreateOrMerge'] &&
        self.spec.?target.?manifest.?kind.orValue('Secret') == 'Secret'
    provides: { kind: Secret, nameFrom: 'self.spec.?target.?name.orValue(self.metadata.name)' }
    because: External Secrets writes that Secret when it syncs the ExternalSecret.

  # external-secrets/external-secrets pkg/controllers/secretstore/client_manager.go: an entry with a sourceRef bypasses the store.
  - name: external-secrets-store
    match:
      group: external-secrets.io
      kind: ExternalSecret
      where: >-
        self.spec.secretStoreRef.?kind.orValue('SecretStore') == 'SecretStore' &&
        (self.spec.?data.orValue([]) + self.spec.?dataFrom.orValue([])).exists(entry, !has(entry.sourceRef))
    to: ready
    needs: { group: external-secrets.io, kind: SecretStore, nameFrom: self.spec.secretStoreRef.name }
    because: An ExternalSecret syncs only once its SecretStore is ready.

  # external-secrets/external-secrets pkg/controllers/secretstore/client_manager.go: an entry with a sourceRef bypasses the store.
  - name: external-secrets-cluster-store
    match:
      group: external-secrets.io
      kind: ExternalSecret
      where: >-
        self.spec.secretStoreRef.?kind.orValue('SecretStore') == 'ClusterSecretStore' &&
        (self.spec.?data.orValue([]) + self.spec.?dataFrom.orValue([])).exists(entry, !has(entry.sourceRef))
    to: ready
    needs: { group: external-secrets.io, kind: ClusterSecretStore, nameFrom: self.spec.secretStoreRef.name }
    because: An ExternalSecret syncs only once its ClusterSecretStore is ready.

  # external-secrets/external-secrets pkg/controllers/externalsecret/externalsecret_controller_secret.go
  - name: external-secrets-generator
    match: { group: external-secrets.io, kind: ExternalSecret }
    to: ready
    needs:
      group: generators.external-secrets.io
      where: >-
        self.spec.dataFrom.exists(entry,
        entry.?sourceRef.?generatorRef.?kind.orValue('') == other.kind &&
        entry.sourceRef.generatorRef.name == other.metadata.name)
      state: exists
    because: An ExternalSecret takes its values from that generator.

  # external-secrets/external-secrets pkg/controllers/externalsecret/externalsecret_controller.go: since 0.20, which serves only v1.
  - name: external-secrets-finalizer
    match: { group: external-secrets.io, kind: ExternalSecret, where: "self.apiVersion == 'external-secrets.io/v1'" }
    finalizer: externalsecrets.external-secrets.io/externalsecret-cleanup

  # external-secrets/external-secrets pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
  - name: external-secrets-cluster-finalizer
    match:
      group: external-secrets.io
      kind: ClusterExternalSecret
      where: self.apiVersion == 'external-secrets.io/v1'
    finalizer: externalsecrets.external-secrets.io/clusterexternalsecret-cleanup

  # external-secrets/external-secrets pkg/controllers/pushsecret/pushsecret_controller.go
  - name: external-secrets-push-finalizer
    match: { group: external-secrets.io, kind: PushSecret, where: "self.spec.deletionPolicy == 'Delete'" }
    finalizer: pushsecret.externalsecrets.io/finalizer

  # external-secrets/external-secrets pkg/controllers: no controller reconciles a generator.
  - name: external-secrets-passive-generators
    match:
      group: generators.external-secrets.io
      kind: [Password, UUID, Fake, Webhook, ClusterGenerator, '*Token', VaultDynamicSecret]
    finalizer: false
    readyWhen: 'true'

  # external-secrets/external-secrets pkg/controllers/externalsecret/externalsecret_controller_manifest.go
  - name: external-secrets-owned-config-map
    match:
      group: external-secrets.io
      kind: ExternalSecret
      where: self.spec.target.manifest.kind == 'ConfigMap' && self.spec.target.?creationPolicy.orValue('Owner') == 'Owner'
    provides: { kind: ConfigMap, nameFrom: 'self.spec.target.?name.orValue(self.metadata.name)', owned: true }
    because: External Secrets writes that ConfigMap when it syncs the ExternalSecret.

  # external-secrets/external-secrets pkg/controllers/externalsecret/externalsecret_controller_manifest.go
  - name: external-secrets-orphan-config-map
    match:
      group: external-secrets.io
      kind: ExternalSecret
      where: >-
        self.spec.target.manifest.kind == 'ConfigMap' && self.spec.target.creationPolicy in ['Orphan', 'CreateOrMerge']
    provides: { kind: ConfigMap, nameFrom: 'self.spec.target.?name.orValue(self.metadata.name)' }
    because: External Secrets writes that ConfigMap when it syncs the ExternalSecret.
