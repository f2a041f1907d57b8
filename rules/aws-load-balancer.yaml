rules:
  # kubernetes-sigs/aws-load-balancer-controller helm/aws-load-balancer-controller/crds
  - name: aws-load-balancer-chart
    match:
      kind: [HelmRelease, Application]
      installs: aws-load-balancer-controller
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [elbv2.k8s.aws, gateway.k8s.aws, aga.k8s.aws], owned: true }
    because: The aws-load-balancer-controller chart installs this kind.

  # kubernetes-sigs/aws-load-balancer-controller helm/aws-load-balancer-controller/values.yaml
  - name: aws-load-balancer-class
    match:
      kind: [HelmRelease, Application]
      installs: aws-load-balancer-controller
      values: { ingressClass: null, createIngressClassResource: [true, null] }
    provides: { group: networking.k8s.io, kind: IngressClass, nameFrom: "'alb'", owned: true }
    because: The aws-load-balancer-controller chart makes that class.

  # kubernetes-sigs/aws-load-balancer-controller pkg/shared_constants/finalizers.go
  - name: aws-load-balancer-cleanup-by-deployment
    match:
      group: ['', networking.k8s.io]
      kind: [Service, Ingress]
      where: >-
        self.spec.?ingressClassName.orValue(self.metadata.?annotations[?'kubernetes.io/ingress.class'].orValue('')) ==
        'alb' ||
        self.spec.?type.orValue('') == 'LoadBalancer' && (
        self.spec.?loadBalancerClass.orValue('') == 'service.k8s.aws/nlb' ||
        self.metadata.?annotations[?'service.beta.kubernetes.io/aws-load-balancer-type'].orValue('') in
        ['external', 'nlb-ip'])
    to: delete
    needs:
      group: apps
      kind: Deployment
      namespace: '*'
      where: other.metadata.labels['app.kubernetes.io/name'] == 'aws-load-balancer-controller'
      count: 1
    because: Only the AWS Load Balancer Controller removes the finalizer that guards its load balancer.

  # kubernetes-sigs/aws-load-balancer-controller pkg/shared_constants/finalizers.go
  - name: aws-load-balancer-cleanup-by-chart
    match:
      group: ['', networking.k8s.io]
      kind: [Service, Ingress]
      where: >-
        self.spec.?ingressClassName.orValue(self.metadata.?annotations[?'kubernetes.io/ingress.class'].orValue('')) ==
        'alb' ||
        self.spec.?type.orValue('') == 'LoadBalancer' && (
        self.spec.?loadBalancerClass.orValue('') == 'service.k8s.aws/nlb' ||
        self.metadata.?annotations[?'service.beta.kubernetes.io/aws-load-balancer-type'].orValue('') in
        ['external', 'nlb-ip'])
    to: delete
    needs:
      kind: [HelmRelease, Application]
      namespace: '*'
      installs: aws-load-balancer-controller
      where: other.kind == 'HelmRelease' || size(other.metadata.finalizers) > 0
      count: 1
    because: Only the AWS Load Balancer Controller removes the finalizer that guards its load balancer.

  # kubernetes-sigs/aws-load-balancer-controller controllers/elbv2/targetgroupbinding_controller.go
  - name: aws-load-balancer-binding-finalizer
    match: { group: elbv2.k8s.aws, kind: TargetGroupBinding }
    finalizer: elbv2.k8s.aws/resources
