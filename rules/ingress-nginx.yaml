rules:
  # kubernetes/ingress-nginx charts/ingress-nginx/values.yaml
  - name: ingress-nginx-class
    match:
      kind: [HelmRelease, Application]
      installs: ingress-nginx
      values: { controller.ingressClassResource: null }
    provides: { group: networking.k8s.io, kind: IngressClass, nameFrom: "'nginx'", owned: true }
    because: The ingress-nginx chart makes that class.

  # kubernetes/ingress-nginx internal/ingress/controller/controller.go (checkOverlap)
  - name: ingress-nginx-refuses-duplicates
    match:
      group: networking.k8s.io
      kind: Ingress
      # F5's controller has the class nginx too, and no webhook. `canary: "false"` passes the check whatever it overlaps.
      where: >-
        cel.bind(notes, self.metadata.?annotations.orValue({}),
          (self.spec.?ingressClassName.orValue(notes[?'kubernetes.io/ingress.class'].orValue('')).contains('nginx')
            || notes.exists(key, key.startsWith('nginx.ingress.kubernetes.io/')))
          && !self.spec.?ingressClassName.orValue(notes[?'kubernetes.io/ingress.class'].orValue('')).matches('traefik|alb|kong|haproxy|istio|higress|cilium|contour|gce')
          && !notes.exists(key, key.startsWith('nginx.org/') || key.startsWith('nginx.com/'))
          && notes[?'nginx.ingress.kubernetes.io/canary'].orValue('true') == 'true')
    exclusive:
      namesFrom: &routes >-
        cel.bind(notes, self.metadata.?annotations.orValue({}),
          self.spec.rules.map(rule, rule.?http.?paths.orValue([]).filter(path, has(path.backend.service)).map(path,
            ('nginx.ingress.kubernetes.io/canary' in notes ? 'the canary of ' : '')
            + rule.?host.orValue('*') + path.?path.orValue('/') + ' in the class '
            + self.spec.?ingressClassName.orValue(notes[?'kubernetes.io/ingress.class'].orValue('nginx')))).flatten())
      unless: &noWebhook
        kind: [HelmRelease, Application]
        installs: ingress-nginx
        values: { controller.admissionWebhooks.enabled: false }
    because: The webhook of ingress-nginx refuses a host and path that another Ingress has.

  # kubernetes/ingress-nginx internal/ingress/controller/controller.go (CheckIngress)
  - name: ingress-nginx-refuses-duplicates-in-its-class
    match:
      group: networking.k8s.io
      kind: Ingress
      where: >-
        !self.spec.ingressClassName.contains('nginx')
          && !self.metadata.?annotations.orValue({}).exists(key, key.startsWith('nginx.ingress.kubernetes.io/'))
    exclusive:
      namesFrom: *routes
      onlyWith:
        kind: IngressClass
        where: other.metadata.name == self.spec.ingressClassName && other.spec.controller.contains('ingress-nginx')
      unless: *noWebhook
    because: The webhook of ingress-nginx refuses a host and path that another Ingress has.
