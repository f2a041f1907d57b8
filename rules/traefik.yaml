rules:
  # traefik/traefik-helm-chart traefik/crds
  - name: traefik-chart
    match:
      kind: [HelmRelease, Application]
      installs: traefik
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [traefik.io, hub.traefik.io], owned: true }
    because: The traefik chart installs this kind.

  # traefik/traefik-helm-chart traefik/templates/ingressclass.yaml: the class is named after the release.
  - name: traefik-class
    match:
      kind: [HelmRelease, Application]
      installs: traefik
      values: { ingressClass: null }
      where: >-
        !has(self.spec.targetNamespace) && self.spec.?releaseName.orValue('traefik') == 'traefik'
      name: traefik
    provides: { group: networking.k8s.io, kind: IngressClass, owned: true }
    because: The traefik chart makes that class.

  # traefik/traefik-helm-chart traefik/crds: no kind has a status subresource.
  - name: traefik-no-status
    match: { group: traefik.io }
    readyWhen: 'true'
