rules:
  # kubernetes-sigs/cluster-api api/core/v1beta2/cluster_types.go
  - name: cluster-api-cluster-finalizer
    match: { group: cluster.x-k8s.io, kind: Cluster }
    finalizer: cluster.cluster.x-k8s.io

  # kubernetes-sigs/cluster-api api/core/v1beta2/machinedeployment_types.go
  - name: cluster-api-deployment-finalizer
    match: { group: cluster.x-k8s.io, kind: MachineDeployment }
    finalizer: cluster.x-k8s.io/machinedeployment

  # kubernetes-sigs/cluster-api util/secret/consts.go
  - name: cluster-api-kubeconfig
    match: { group: cluster.x-k8s.io, kind: Cluster }
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-kubeconfig'" }
    because: Cluster API writes the kubeconfig of the Cluster to that Secret.

  # kubernetes-sigs/cluster-api api/core/v1beta2/machinepool_types.go
  - name: cluster-api-pool-finalizer
    match: { group: cluster.x-k8s.io, kind: MachinePool }
    finalizer: machinepool.cluster.x-k8s.io

  # kubernetes-sigs/cluster-api api/controlplane/kubeadm/v1beta2/kubeadm_control_plane_types.go
  - name: cluster-api-control-plane-finalizer
    match: { group: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane }
    finalizer: kubeadm.controlplane.cluster.x-k8s.io

  # kubernetes-sigs/cluster-api core/reconcilers/cluster/cluster_controller_phases.go
  - name: cluster-api-cluster-parts
    match: { group: cluster.x-k8s.io, kind: Cluster }
    to: ready
    needs:
      referencesFrom: '[self.spec.?infrastructureRef.orValue({}), self.spec.?controlPlaneRef.orValue({})]'
      state: exists
    because: A Cluster is provisioned through the infrastructure and the control plane that it names.

  # kubernetes-sigs/cluster-api test/infrastructure/docker/reconcilers/devcluster_reconciler.go, controlplane/kubeadm
  - name: cluster-api-owner
    match: { group: [infrastructure.cluster.x-k8s.io, controlplane.cluster.x-k8s.io] }
    to: ready
    needs:
      group: cluster.x-k8s.io
      kind: Cluster
      where: >-
        [other.spec.?infrastructureRef.orValue({}), other.spec.?controlPlaneRef.orValue({})].exists(ref,
        ref.?kind.orValue('') == self.kind && ref.name == self.metadata.name)
      state: exists
    because: A provider takes it up only once its Cluster has adopted it.

  # kubernetes-sigs/cluster-api test/infrastructure/docker/reconcilers/devmachine_reconciler.go, docs/book/src/user/quick-start.md
  - name: cluster-api-cluster-cleanup
    match: { group: cluster.x-k8s.io, kind: Cluster, where: 'has(self.spec.controlPlaneRef)' }
    to: delete
    needs: { referencesFrom: self.spec.infrastructureRef, state: exists }
    because: A provider deletes a Cluster's machines through its infrastructure object, which the Cluster then deletes itself.

  # kubernetes-sigs/cluster-api core/reconcilers/topology/cluster/cluster_controller.go
  - name: cluster-api-class
    match: { group: cluster.x-k8s.io, kind: Cluster }
    to: ready
    needs:
      group: cluster.x-k8s.io
      kind: ClusterClass
      referencesFrom: >-
        self.spec.topology.?classRef.orValue({'name': self.spec.topology.?class.orValue(''),
        'namespace': self.spec.topology.?classNamespace.orValue('')})
    because: A Cluster with a topology is built from its ClusterClass.

  # kubernetes-sigs/cluster-api core/webhooks/admission/clusterclass.go, ValidateDelete
  - name: cluster-api-class-in-use
    match: { group: cluster.x-k8s.io, kind: ClusterClass }
    to: delete
    needs:
      group: cluster.x-k8s.io
      kind: Cluster
      namespace: '*'
      where: >-
        other.spec.topology.?classRef.?name.orValue(other.spec.topology.?class.orValue('')) == self.metadata.name &&
        other.spec.topology.?classRef.?namespace.orValue(
        other.spec.topology.?classNamespace.orValue(other.metadata.namespace)) == self.metadata.namespace
      state: gone
    because: Cluster API's webhook refuses to delete a ClusterClass that a Cluster uses.

  # kubernetes-sigs/cluster-api core/reconcilers/clusterclass/clusterclass_controller.go; v1beta1 calls each one `ref`.
  - name: cluster-api-class-templates
    match: { group: cluster.x-k8s.io, kind: ClusterClass }
    to: ready
    needs:
      referencesFrom: >-
        ([self.spec.?infrastructure.orValue({}), self.spec.?controlPlane.orValue({}),
        self.spec.?controlPlane.?machineInfrastructure.orValue({})] +
        (self.spec.?workers.?machineDeployments.orValue([]) + self.spec.?workers.?machinePools.orValue([]))
        .map(worker, worker.?template.orValue(worker))
        .map(worker, [worker.?bootstrap.orValue({}), worker.?infrastructure.orValue({})]).flatten())
        .map(part, part.?templateRef.orValue(part.?ref.orValue({})))
      state: exists
    because: A ClusterClass is reconciled only once all its templates exist.

  # kubernetes-sigs/cluster-api core/reconcilers/machinedeployment/machinedeployment_controller.go, and those beside it
  - name: cluster-api-machines-cluster
    match: { group: cluster.x-k8s.io, kind: [MachineDeployment, MachineSet, MachinePool, Machine, MachineHealthCheck] }
    to: ready
    needs: { group: cluster.x-k8s.io, kind: Cluster, nameFrom: self.spec.clusterName, state: exists }
    because: Cluster API reconciles it only once its Cluster exists.

  # kubernetes-sigs/cluster-api core/reconcilers/machinedeployment/machinedeployment_controller.go, and those beside it
  - name: cluster-api-machine-templates
    match: { group: cluster.x-k8s.io, kind: [MachineDeployment, MachineSet, MachinePool, Machine] }
    to: ready
    needs:
      referencesFrom: >-
        [self.spec.?template.?spec.orValue(self.spec)]
        .map(spec, [spec.?infrastructureRef.orValue({}), spec.?bootstrap.?configRef.orValue({})]).flatten()
      state: exists
    because: Its machines are made from that infrastructure and bootstrap configuration.

  # kubernetes-sigs/cluster-api controlplane/kubeadm/reconcilers/kubeadmcontrolplane/helpers.go
  - name: cluster-api-control-plane-template
    match: { group: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane }
    to: ready
    needs:
      referencesFrom: self.spec.machineTemplate.?spec.orValue(self.spec.machineTemplate).infrastructureRef
      state: exists
    because: The machines of the control plane are made from that template.

  # kubernetes-sigs/cluster-api-operator config/chart/kustomization.yaml
  - name: cluster-api-operator-chart
    match: { kind: [HelmRelease, Application], installs: cluster-api-operator }
    provides: { groups: [operator.cluster.x-k8s.io], owned: true }
    because: The cluster-api-operator chart installs this kind.

  # kubernetes-sigs/cluster-api config/crd: each type of provider has its API groups.
  - name: cluster-api-provider-kinds
    match:
      group: operator.cluster.x-k8s.io
      kind: [CoreProvider, BootstrapProvider, ControlPlaneProvider, InfrastructureProvider]
    provides:
      groupsFrom: >-
        self.kind == 'CoreProvider' ? ['cluster.x-k8s.io', 'runtime.cluster.x-k8s.io'] :
        [self.kind.replace('Provider', '').lowerAscii() + '.cluster.x-k8s.io']
      owned: true
    because: That provider installs this kind.

  # kubernetes-sigs/cluster-api-operator internal/controller/preflight_checks.go
  - name: cluster-api-provider-core
    match:
      group: operator.cluster.x-k8s.io
      kind: [BootstrapProvider, ControlPlaneProvider, InfrastructureProvider, AddonProvider, IPAMProvider]
    to: ready
    needs: { group: operator.cluster.x-k8s.io, kind: CoreProvider, namespace: '*' }
    because: The operator installs other providers only after the core provider.

  # kubernetes-sigs/cluster-api-operator internal/controller/phase_initialize.go; api/v1alpha2/provider_types.go
  - name: cluster-api-provider-settings
    match: { group: operator.cluster.x-k8s.io, kind: '*Provider' }
    to: ready
    needs: { group: '', kind: Secret, referencesFrom: self.spec.configSecret, state: exists }
    finalizer: provider.cluster.x-k8s.io
    because: A provider is installed with the variables in that Secret.

  # kubernetes-sigs/cluster-api-provider-vsphere pkg/identity/identity.go
  - name: cluster-api-identity
    match: { group: infrastructure.cluster.x-k8s.io, kind: '*Cluster' }
    to: ready
    needs:
      referencesFrom: >-
        {'group': self.spec.identityRef.kind == 'Secret' ? '' : 'infrastructure.cluster.x-k8s.io',
        'kind': self.spec.identityRef.kind, 'name': self.spec.identityRef.name,
        'namespace': self.spec.identityRef.?namespace.orValue('')}
      state: exists
    because: A provider takes its credentials from that identity.
