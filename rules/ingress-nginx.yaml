rules:
  # kubernetes/ingress-nginx charts/ingress-nginx/values.yaml
  - name: ingress-nginx-class
    match:
      kind: [HelmRelease, Application]
      installs: ingress-nginx
      values: { controller.ingressClassResource: null }
    provides: { group: networking.k8s.io, kind: IngressClass, nameFrom: "'nginx'", owned: true }
    because: The ingress-nginx chart makes that class.
