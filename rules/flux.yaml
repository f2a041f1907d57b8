rules:
  # fluxcd/kustomize-controller internal/controller/kustomization_controller.go
  - name: flux-kustomization-source
    match: { group: kustomize.toolkit.fluxcd.io, kind: Kustomization }
    to: ready
    needs:
      group: source.toolkit.fluxcd.io
      nameFrom: self.spec.sourceRef.name
      namespaceFrom: self.spec.sourceRef.namespace
      where: other.kind == self.spec.sourceRef.kind
    because: A Kustomization is built from the artifact of its source.

  # fluxcd/helm-controller internal/controller/helmrelease_controller.go
  - name: flux-release-source
    match: { group: helm.toolkit.fluxcd.io, kind: HelmRelease }
    to: ready
    needs:
      group: source.toolkit.fluxcd.io
      nameFrom: self.spec.chart.spec.sourceRef.name
      namespaceFrom: self.spec.chart.spec.sourceRef.namespace
      where: other.kind == self.spec.chart.spec.sourceRef.kind
    because: A HelmRelease takes its chart from that source.

  # fluxcd/helm-controller internal/controller/helmrelease_controller.go
  - name: flux-release-chart
    match: { group: helm.toolkit.fluxcd.io, kind: HelmRelease }
    to: ready
    needs:
      group: source.toolkit.fluxcd.io
      nameFrom: self.spec.chartRef.name
      namespaceFrom: self.spec.chartRef.namespace
      where: other.kind == self.spec.chartRef.kind
    because: A HelmRelease takes its chart from that source.

  # fluxcd/source-controller internal/controller/helmchart_controller.go
  - name: flux-chart-source
    match: { group: source.toolkit.fluxcd.io, kind: HelmChart }
    to: ready
    needs:
      group: source.toolkit.fluxcd.io
      nameFrom: self.spec.sourceRef.name
      namespaceFrom: self.spec.sourceRef.namespace
      where: other.kind == self.spec.sourceRef.kind
    because: A HelmChart is taken from that source.

  # fluxcd/kustomize-controller api/v1/kustomization_types.go
  - name: flux-substitute-config-map
    match: { group: kustomize.toolkit.fluxcd.io, kind: Kustomization }
    to: ready
    needs:
      group: ''
      kind: ConfigMap
      nameFrom: >-
        self.spec.postBuild.substituteFrom.filter(r, r.kind == 'ConfigMap' &&
        !r.?optional.orValue(false)).map(r, r.name)
      state: exists
    because: A Kustomization takes its variables from that ConfigMap.

  # fluxcd/helm-controller docs/spec/v2/helmreleases.md
  - name: flux-values-config-map
    match: { group: helm.toolkit.fluxcd.io, kind: HelmRelease }
    to: ready
    needs:
      group: ''
      kind: ConfigMap
      nameFrom: self.spec.valuesFrom.filter(r, r.kind == 'ConfigMap' && !r.?optional.orValue(false)).map(r, r.name)
      state: exists
    because: A HelmRelease takes its values from that ConfigMap.

  # fluxcd/kustomize-controller api/v1/kustomization_types.go
  - name: flux-substitute-secret
    match: { group: kustomize.toolkit.fluxcd.io, kind: Kustomization }
    to: ready
    needs:
      group: ''
      kind: Secret
      nameFrom: >-
        self.spec.postBuild.substituteFrom.filter(r, r.kind == 'Secret' && !r.?optional.orValue(false)).map(r, r.name)
      state: exists
    because: A Kustomization takes its variables from that Secret.

  # fluxcd/helm-controller docs/spec/v2/helmreleases.md
  - name: flux-values-secret
    match: { group: helm.toolkit.fluxcd.io, kind: HelmRelease }
    to: ready
    needs:
      group: ''
      kind: Secret
      nameFrom: self.spec.valuesFrom.filter(r, r.kind == 'Secret' && !r.?optional.orValue(false)).map(r, r.name)
      state: exists
    because: A HelmRelease takes its values from that Secret.

  # fluxcd/kustomize-controller internal/decryptor/decryptor.go
  - name: flux-decryption-key
    match: { group: kustomize.toolkit.fluxcd.io, kind: Kustomization }
    to: ready
    needs: { group: '', kind: Secret, nameFrom: self.spec.decryption.secretRef.name, state: exists }
    because: A Kustomization decrypts its manifests with the keys in that Secret.

  # fluxcd/kustomize-controller internal/controller/kustomization_controller.go, and its twin in helm-controller
  - name: flux-kubeconfig
    match: { group: [kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io], kind: [Kustomization, HelmRelease] }
    to: ready
    needs: { group: '', kind: Secret, nameFrom: self.spec.kubeConfig.secretRef.name, state: exists }
    because: Flux reaches the target cluster with the kubeconfig in that Secret.

  # fluxcd/source-controller internal/controller/gitrepository_controller.go, and those beside it
  - name: flux-source-credentials
    match:
      group: source.toolkit.fluxcd.io
      kind: [GitRepository, OCIRepository, Bucket, HelmRepository]
      where: self.spec.?type.orValue('') != 'oci'
    to: ready
    needs: { group: '', kind: Secret, nameFrom: self.spec.secretRef.name, state: exists }
    because: A source is fetched with the credentials in that Secret.

  # fluxcd/kustomize-controller api/v1/kustomization_types.go
  - name: flux-kustomization-finalizer
    match: { group: kustomize.toolkit.fluxcd.io, kind: Kustomization }
    finalizer: finalizers.fluxcd.io

  # fluxcd/helm-controller api/v2/helmrelease_types.go
  - name: flux-release-finalizer
    match: { group: helm.toolkit.fluxcd.io, kind: HelmRelease }
    finalizer: finalizers.fluxcd.io

  # fluxcd/source-controller api/v1/condition_types.go
  - name: flux-source-finalizer
    match: { group: source.toolkit.fluxcd.io, kind: [GitRepository, OCIRepository, Bucket, HelmRepository, HelmChart] }
    finalizer: finalizers.fluxcd.io

  # fluxcd/source-controller internal/controller/helmrepository_controller.go: overrides the rule above.
  - name: flux-static-repository
    match: { group: source.toolkit.fluxcd.io, kind: HelmRepository, where: "self.spec.type == 'oci'" }
    finalizer: false
    readyWhen: 'true'
