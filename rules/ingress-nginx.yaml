rules:
  # kubernetes/ingress-nginx charts/ingress-nginx/values.yaml
  - name: ingress-nginx-class
    match:
      kind: [HelmRelease, Application]
      installs: ingress-nginx
      where: >-
        !self.spec.?values.?controller.?ingressClassResource.hasValue() &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s,
        s.?helm.?valuesObject.?controller.?ingressClassResource.hasValue() ||
        s.?helm.?values.orValue('').contains('ingressClassResource:') ||
        s.?helm.?parameters.orValue([]).exists(p, p.name.startsWith('controller.ingressClassResource')))
    provides: { group: networking.k8s.io, kind: IngressClass, nameFrom: "'nginx'", owned: true }
    because: The ingress-nginx chart makes that class.
