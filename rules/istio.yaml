rules:
  # istio/istio manifests/charts/base: CRDs only. Its name is common, so the source must mention Istio.
  - name: istio-base-chart
    match:
      kind: [HelmRelease, Application]
      installs: [base, istio-base]
      where: >-
        ([self.metadata.name, self.spec.?chart.?spec.?sourceRef.?name.orValue('')] +
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).map(s, s.?repoURL.orValue(''))
        ).exists(text, text.contains('istio'))
    provides: { groups: [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io] }
    because: The Istio base chart installs this kind.

  # istio/istio manifests/charts/istio-operator/crds, at 1.20
  - name: istio-operator-chart
    match:
      kind: [HelmRelease, Application]
      installs: istio-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [install.istio.io], owned: true }
    because: The istio-operator chart installs this kind.

  # istio/istio operator/pkg/controller/istiocontrolplane/istiocontrolplane_controller.go, before 1.24
  - name: istio-operator-status
    match: { group: install.istio.io, kind: IstioOperator }
    finalizer: istio-finalizer.install.istio.io
    readyWhen: self.status.status == 'HEALTHY'
    failedWhen: self.status.status == 'ERROR'

  # istio/istio pilot/pkg/config, pilot/pkg/features/experimental.go: status analysis is off by default.
  - name: istio-configuration
    match: { group: [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io] }
    finalizer: false
    readyWhen: 'true'

  # istio/istio pkg/kube/inject/webhook.go, manifests/charts/istio-control/istio-discovery/templates/mutatingwebhook.yaml
  - name: istio-proxy-webhook
    match: &workloads
      group: [apps, batch, argoproj.io]
      kind: [Deployment, StatefulSet, DaemonSet, Job, Rollout]
    to: start
    needs:
      group: admissionregistration.k8s.io
      kind: MutatingWebhookConfiguration
      name: ['istio-sidecar-injector*', 'istio-revision-tag-*']
      namespace: '*'
      where: &relies-on-proxy >-
        self.spec.template.spec.containers.exists(c, c.?image.orValue('') == 'auto' ||
        (c.?command.orValue([]) + c.?args.orValue([])).exists(word,
        string(word).matches('(until|while) .*(localhost|127.0.0.1):1502[01]/healthz/ready')))
      state: exists
      count: 1
    because: &no-proxy A pod that is created before Istio's injector never gets the proxy without which it cannot start.

  # istio/istio manifests/charts/istio-control/istio-discovery/templates/mutatingwebhook.yaml
  - name: istio-proxy-chart
    match: *workloads
    to: start
    needs: { kind: [HelmRelease, Application], installs: istiod, namespace: '*', where: *relies-on-proxy, count: 1 }
    because: *no-proxy

  # istio/istio manifests/charts/gateway/templates/deployment.yaml. Flux replaces the pod if it may retry the install.
  - name: istio-gateway-webhook
    match: &gateway-chart
      kind: [HelmRelease, Application]
      installs: [gateway, istio-gateway]
      where: >-
        self.spec.?install.?remediation.?retries.orValue(0) == 0 &&
        ([self.metadata.name, self.spec.?chart.?spec.?sourceRef.?name.orValue('')] +
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).map(s, s.?repoURL.orValue(''))
        ).exists(text, text.contains('istio'))
    to: start
    needs:
      group: admissionregistration.k8s.io
      kind: MutatingWebhookConfiguration
      name: ['istio-sidecar-injector*', 'istio-revision-tag-*']
      namespace: '*'
      state: exists
      count: 1
    because: &keeps-auto A gateway pod that is created before Istio's injector keeps the image "auto" for good.

  # istio/istio manifests/charts/gateway/templates/deployment.yaml
  - name: istio-gateway-chart
    match: *gateway-chart
    to: start
    needs: { kind: [HelmRelease, Application], installs: istiod, namespace: '*', count: 1 }
    because: *keeps-auto

  # istio/istio manifests/charts/istio-control/istio-discovery/templates/mutatingwebhook.yaml
  - name: istio-sidecar-webhook
    match: *workloads
    to: start
    needs:
      group: admissionregistration.k8s.io
      kind: MutatingWebhookConfiguration
      name: ['istio-sidecar-injector*', 'istio-revision-tag-*']
      namespace: '*'
      where: &asks-for-sidecar >-
        [self.spec.template.?metadata.orValue({})].exists(pod,
        [namespaceObject == null ? {} : namespaceObject.metadata.?labels.orValue({})].exists(home,
        pod.?labels[?'sidecar.istio.io/inject'].orValue(pod.?annotations[?'sidecar.istio.io/inject'].orValue('')) != 'false' &&
        !self.spec.template.spec.?hostNetwork.orValue(false) &&
        ('istio-injection' in home ? home['istio-injection'] == 'enabled' : 'istio.io/rev' in home ||
        pod.?labels[?'sidecar.istio.io/inject'].orValue('') == 'true' || 'istio.io/rev' in pod.?labels.orValue({}))))
      state: exists
      count: 1
    guess: &needs-sidecar Its pods are taken not to work outside the mesh, though they do start.
    because: &no-sidecar A pod that is created before Istio's injector has no sidecar until it is replaced.

  # istio/istio manifests/charts/istio-control/istio-discovery/templates/mutatingwebhook.yaml
  - name: istio-sidecar-chart
    match: *workloads
    to: start
    needs: { kind: [HelmRelease, Application], installs: istiod, namespace: '*', where: *asks-for-sidecar, count: 1 }
    guess: *needs-sidecar
    because: *no-sidecar

  # istio/istio manifests/charts/ztunnel/templates/daemonset.yaml: it mounts a ConfigMap that istiod writes.
  - name: istio-ztunnel-chart
    match: { kind: [HelmRelease, Application], installs: ztunnel }
    to: ready
    needs: { kind: [HelmRelease, Application], installs: istiod, namespace: '*', count: 1 }
    because: The pods of ztunnel mount the root certificate that istiod publishes.

  # istio/istio manifests/charts/istio-control/istio-discovery/files/injection-template.yaml; pilot/pkg/features/pilot.go
  - name: istio-job-sidecar
    match:
      group: batch
      kind: Job
      where: >-
        [self.spec.template.?metadata.orValue({})].exists(pod,
        [namespaceObject == null ? {} : namespaceObject.metadata.?labels.orValue({})].exists(home,
        pod.?labels[?'sidecar.istio.io/inject'].orValue(pod.?annotations[?'sidecar.istio.io/inject'].orValue('')) != 'false' &&
        pod.?annotations[?'sidecar.istio.io/nativeSidecar'].orValue('') != 'true' &&
        ('istio-injection' in home ? home['istio-injection'] == 'enabled' : 'istio.io/rev' in home ||
        pod.?labels[?'sidecar.istio.io/inject'].orValue('') == 'true'))) &&
        !self.spec.template.spec.containers.exists(c,
        (c.?command.orValue([]) + c.?args.orValue([])).exists(word, string(word).matches('quitquitquit|scuttle|pkill')))
    neverReady: true
    guess: Istio is taken to inject an ordinary container, as it does unless native sidecars are on, the default in recent releases.
    because: Istio's sidecar keeps running after the Job's own containers have ended.
