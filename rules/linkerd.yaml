rules:
  # linkerd/linkerd2 charts/linkerd-crds/templates
  - name: linkerd-crd-chart
    match: { kind: [HelmRelease, Application], installs: linkerd-crds }
    provides: { groups: [linkerd.io, policy.linkerd.io, workload.linkerd.io] }
    because: The linkerd-crds chart installs this kind.

  # linkerd/linkerd2 charts/linkerd-control-plane/templates/identity.yaml
  - name: linkerd-issuer
    match:
      kind: HelmRelease
      installs: linkerd-control-plane
      values: { identity.issuer.scheme: kubernetes.io/tls }
    to: ready
    needs:
      group: ''
      kind: Secret
      name: linkerd-identity-issuer
      namespaceFrom: self.spec.targetNamespace
      state: exists
    because: With an external issuer, Linkerd's identity service mounts that Secret.

  # linkerd/linkerd2 charts/linkerd-control-plane/templates/proxy-injector.yaml; values.yaml: the webhook fails open.
  - name: linkerd-injector
    match: &workloads
      group: [apps, batch, argoproj.io]
      kind: [Deployment, StatefulSet, DaemonSet, Job, Rollout]
    to: start
    needs:
      group: apps
      kind: Deployment
      labels: { linkerd.io/control-plane-component: proxy-injector }
      namespace: '*'
      where: &asks-for-sidecar >-
        self.spec.template.?metadata.?annotations[?'linkerd.io/inject'].orValue(namespaceObject == null ? '' :
        namespaceObject.metadata.?annotations[?'linkerd.io/inject'].orValue('')) in ['enabled', 'ingress']
      count: 1
    guess: &claim Its pods are taken not to work outside the mesh, though they do start.
    because: &reason A pod that is created before Linkerd's injector answers has no sidecar until it is replaced.

  # linkerd/linkerd2 charts/linkerd-control-plane/templates/proxy-injector.yaml
  - name: linkerd-injector-chart
    match: *workloads
    to: start
    needs:
      kind: [HelmRelease, Application]
      installs: linkerd-control-plane
      namespace: '*'
      where: *asks-for-sidecar
      count: 1
    guess: *claim
    because: *reason

  # linkerd/linkerd2 pkg/k8s/labels.go; charts/linkerd-control-plane/values.yaml, proxy.nativeSidecar
  - name: linkerd-job-sidecar
    match:
      group: batch
      kind: Job
      where: >-
        self.spec.template.?metadata.?annotations[?'linkerd.io/inject'].orValue(namespaceObject == null ? '' :
        namespaceObject.metadata.?annotations[?'linkerd.io/inject'].orValue('')) in ['enabled', 'ingress'] &&
        !self.spec.template.?metadata.?annotations.orValue({}).exists(key,
        key.endsWith('linkerd.io/proxy-enable-native-sidecar') && self.spec.template.metadata.annotations[key] == 'true') &&
        !self.spec.template.spec.containers.exists(c,
        (c.?command.orValue([]) + c.?args.orValue([])).exists(word, string(word).matches('shutdown|linkerd-await')))
    neverReady: true
    guess: Linkerd is taken to inject an ordinary container, as it does unless native sidecars are on, the default in recent releases.
    because: Linkerd's proxy keeps running after the Job's own containers have ended.
