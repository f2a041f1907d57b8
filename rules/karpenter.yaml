rules:
  # aws/karpenter-provider-aws charts/karpenter/crds
  - name: karpenter-chart
    match:
      kind: [HelmRelease, Application]
      installs: karpenter
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [karpenter.sh, karpenter.k8s.aws], owned: true }
    because: The karpenter chart installs this kind.

  # aws/karpenter-provider-aws charts/karpenter-crd/templates
  - name: karpenter-crd-chart
    match: { kind: [HelmRelease, Application], installs: karpenter-crd }
    provides: { groups: [karpenter.sh, karpenter.k8s.aws] }
    because: The karpenter-crd chart installs this kind.

  # kubernetes-sigs/karpenter pkg/controllers/nodepool/readiness/controller.go
  - name: karpenter-node-class
    match: { group: karpenter.sh, kind: NodePool }
    to: ready
    needs:
      group: karpenter.*
      nameFrom: self.spec.template.spec.nodeClassRef.name
      where: other.kind == self.spec.template.spec.nodeClassRef.kind
    because: A NodePool is ready only once its node class is.

  # aws/karpenter-provider-aws pkg/controllers/nodeclass/controller.go
  - name: karpenter-class-finalizer
    match: { group: karpenter.k8s.aws, kind: EC2NodeClass }
    finalizer: karpenter.k8s.aws/termination

  # kubernetes-sigs/karpenter pkg/controllers: only nodes and their claims get one.
  - name: karpenter-pool-finalizer
    match: { group: karpenter.sh, kind: NodePool }
    finalizer: false
