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
