rules:
  # crossplane/crossplane cmd/crossplane/core/init.go, cluster/crds
  - name: crossplane-chart
    match: { kind: [HelmRelease, Application], installs: crossplane }
    provides:
      groups: [pkg.crossplane.io, apiextensions.crossplane.io, ops.crossplane.io, protection.crossplane.io]
      owned: true
    because: Crossplane installs this kind when it starts.

  # crossplane-contrib/provider-kubernetes package/crds, and provider-helm, -sql and -terraform: groups bear the name.
  - name: crossplane-provider
    match: { group: pkg.crossplane.io, kind: Provider }
    provides:
      groupsFrom: >-
        [self.spec.package.split('@')[0].split('/').reverse()[0].split(':')[0]]
        .filter(image, image.startsWith('provider-') && !image.startsWith('provider-family-'))
        .map(image, image.replace('provider-upjet-', '').replace('provider-', ''))
        .map(name, name == 'terraform' ? 'tf' : name)
        .map(name, ['.crossplane.io', '.m.crossplane.io', '.upbound.io', '.m.upbound.io']
        .map(domain, [name + domain, '*.' + name + domain])).flatten(2)
      owned: true
    because: That Provider installs this kind.

  # crossplane-contrib/provider-upjet-gcp package/crossplane.yaml.tmpl: provider-gcp-storage has storage.gcp.upbound.io.
  - name: crossplane-family-member
    match: { group: pkg.crossplane.io, kind: Provider }
    provides:
      groupsFrom: >-
        [self.spec.package.split('@')[0].split('/').reverse()[0].split(':')[0].split('-')]
        .filter(words, size(words) > 2 && words[0] == 'provider')
        .map(words, words[1] == 'family' ? words.slice(2, size(words)).join('-') :
        words[size(words) - 1] + '.' + words.slice(1, size(words) - 1).join('-'))
        .map(name, [name + '.upbound.io', name + '.m.upbound.io']).flatten()
      owned: true
    because: That Provider installs this kind.

  # crossplane-contrib/provider-upjet-gcp package/crossplane.yaml.tmpl: a dependency stays when its dependant is deleted.
  - name: crossplane-family-dependency
    match: { group: pkg.crossplane.io, kind: Provider }
    provides:
      groupsFrom: >-
        [self.spec.package.split('@')[0].split('/').reverse()[0].split(':')[0].split('-')]
        .filter(words, size(words) > 2 && words[0] == 'provider' && !self.spec.?skipDependencyResolution.orValue(false))
        .map(words, words.slice(1, size(words) - 1).join('-'))
        .map(family, [family + '.upbound.io', family + '.m.upbound.io']).flatten()
    because: That Provider depends on the provider of its family, which installs this kind.

  # crossplane/crossplane-runtime pkg/reconciler/managed/reconciler.go
  - name: crossplane-managed-finalizer
    match: { group: ['*.crossplane.io', '*.upbound.io'], where: 'has(self.spec.forProvider)' }
    finalizer: finalizer.managedresource.crossplane.io

  # crossplane/crossplane-runtime pkg/reconciler/managed/reconciler.go
  - name: crossplane-managed-config
    match: { group: ['*.crossplane.io', '*.upbound.io'], where: 'has(self.spec.forProvider)' }
    to: ready
    needs:
      group: ['*.crossplane.io', '*.upbound.io']
      kind: [ProviderConfig, ClusterProviderConfig]
      where: >-
        other.metadata.name == self.spec.?providerConfigRef.?name.orValue('default') &&
        ('.' + self.apiVersion).contains('.' + other.apiVersion.split('/')[0] + '/') &&
        other.kind == self.spec.?providerConfigRef.?kind.orValue(
        self.apiVersion.contains('.m.') ? 'ClusterProviderConfig' : 'ProviderConfig')
    because: A provider connects with the ProviderConfig that the resource names.

  # crossplane/crossplane-runtime pkg/reconciler/managed/reconciler.go: an orphaned resource is released without connecting.
  - name: crossplane-managed-cleanup
    match:
      group: ['*.crossplane.io', '*.upbound.io']
      where: >-
        has(self.spec.forProvider) && self.spec.?deletionPolicy.orValue('Delete') != 'Orphan' &&
        self.spec.?managementPolicies.orValue(['*']).exists(policy, policy in ['*', 'Delete'])
    to: delete
    needs:
      group: ['*.crossplane.io', '*.upbound.io']
      kind: [ProviderConfig, ClusterProviderConfig]
      where: >-
        other.metadata.name == self.spec.?providerConfigRef.?name.orValue('default') &&
        ('.' + self.apiVersion).contains('.' + other.apiVersion.split('/')[0] + '/') &&
        other.kind == self.spec.?providerConfigRef.?kind.orValue(
        self.apiVersion.contains('.m.') ? 'ClusterProviderConfig' : 'ProviderConfig')
    because: A provider needs the ProviderConfig in order to delete the external resource.

  # crossplane/crossplane-runtime pkg/resource/providerconfig.go
  - name: crossplane-config-credentials
    match:
      group: ['*.crossplane.io', '*.upbound.io']
      kind: [ProviderConfig, ClusterProviderConfig]
      where: self.spec.credentials.source == 'Secret'
    to: ready
    needs:
      group: ''
      kind: Secret
      nameFrom: self.spec.credentials.secretRef.name
      namespaceFrom: self.spec.credentials.secretRef.namespace
      state: exists
    lasting: true
    because: The ProviderConfig takes its credentials from that Secret.

  # crossplane/crossplane-runtime pkg/reconciler/providerconfig/reconciler.go
  - name: crossplane-config-status
    match: { group: ['*.crossplane.io', '*.upbound.io'], kind: [ProviderConfig, ClusterProviderConfig] }
    finalizer: in-use.crossplane.io
    readyWhen: 'true'

  # crossplane/crossplane-runtime pkg/reconciler/providerconfig/reconciler.go
  - name: crossplane-config-in-use
    match: { group: ['*.crossplane.io', '*.upbound.io'], kind: [ProviderConfig, ClusterProviderConfig] }
    to: delete
    needs:
      group: ['*.crossplane.io', '*.upbound.io']
      where: >-
        has(other.spec.forProvider) &&
        self.metadata.name == other.spec.?providerConfigRef.?name.orValue('default') &&
        ('.' + other.apiVersion).contains('.' + self.apiVersion.split('/')[0] + '/') &&
        self.kind == other.spec.?providerConfigRef.?kind.orValue(
        other.apiVersion.contains('.m.') ? 'ClusterProviderConfig' : 'ProviderConfig')
      state: gone
    because: A ProviderConfig is not removed while a managed resource uses it.

  # crossplane/crossplane-runtime pkg/reconciler/managed/reconciler.go
  - name: crossplane-connection-secret
    match: { group: ['*.crossplane.io', '*.upbound.io'], where: 'has(self.spec.forProvider)' }
    provides:
      kind: Secret
      nameFrom: self.spec.writeConnectionSecretToRef.name
      namespaceFrom: self.spec.writeConnectionSecretToRef.namespace
      owned: true
    because: The provider writes the connection details to that Secret.

  # crossplane/crossplane internal/controller/apiextensions/definition/reconciler.go, and offered/ for the claim
  - name: crossplane-definition-kinds
    match: { group: apiextensions.crossplane.io, kind: CompositeResourceDefinition }
    provides:
      groups: ['*']
      kindsFrom: >-
        [self.spec.names.kind, self.spec.?claimNames.?kind.orValue('')].map(kind, kind + '.' + self.spec.group)
    because: Crossplane makes the CRD of this kind from that definition.

  # crossplane/crossplane apis/pkg/v1/conditions.go
  - name: crossplane-package-status
    match: { group: pkg.crossplane.io, kind: [Provider, Configuration, Function] }
    readyWhen: >-
      self.status.conditions.exists(c, c.type == 'Installed' && c.status == 'True') &&
      self.status.conditions.exists(c, c.type == 'Healthy' && c.status == 'True')

  # crossplane/crossplane internal/controller/apiextensions/definition/reconciler.go
  - name: crossplane-definition-status
    match: { group: apiextensions.crossplane.io, kind: CompositeResourceDefinition }
    finalizer: defined.apiextensions.crossplane.io
    readyWhen: self.status.conditions.exists(c, c.type == 'Established' && c.status == 'True')

  # crossplane/crossplane cluster/crds: they have no status.
  - name: crossplane-settings-status
    match:
      group: [apiextensions.crossplane.io, pkg.crossplane.io]
      kind: [Composition, EnvironmentConfig, ControllerConfig, DeploymentRuntimeConfig, ImageConfig]
    readyWhen: 'true'

  # crossplane/crossplane internal/controller/pkg/runtime/reconciler.go; Crossplane makes the default one itself.
  - name: crossplane-runtime-config
    match: { group: pkg.crossplane.io, kind: [Provider, Function], where: "self.spec.runtimeConfigRef.name != 'default'" }
    to: ready
    needs:
      group: pkg.crossplane.io
      kind: DeploymentRuntimeConfig
      nameFrom: self.spec.runtimeConfigRef.name
      state: exists
    because: Crossplane runs a package only once its DeploymentRuntimeConfig exists.

  # crossplane/crossplane-runtime pkg/reference/reference.go. A field such as vpcIdRef is named after the kind.
  - name: crossplane-managed-reference
    match: { group: ['*.crossplane.io', '*.upbound.io'], where: 'has(self.spec.forProvider)' }
    to: ready
    needs:
      group: ['*.crossplane.io', '*.upbound.io']
      nameFrom: >-
        self.spec.forProvider.filter(key, key.endsWith('Ref')).map(key, self.spec.forProvider[key].?name.orValue(''))
        .distinct()
      where: >-
        has(other.spec.forProvider) && other.apiVersion.split('.')[1] == self.apiVersion.split('.')[1] &&
        self.spec.forProvider.exists(key,
        key.lowerAscii() in ['ref', 'idref', 'arnref', 'nameref'].map(ending, other.kind.lowerAscii() + ending) &&
        self.spec.forProvider[key].name == other.metadata.name &&
        self.spec.forProvider[key].?policy.?resolution.orValue('') != 'Optional' &&
        !(key.substring(0, size(key) - 3) in self.spec.forProvider))
      state: exists
    because: A managed resource is not created while a resource that it refers to is missing.
