rules:
  # dapr/dapr charts/dapr/charts/dapr_sidecar_injector/templates/dapr_sidecar_injector_webhook_config.yaml
  - name: dapr-injector
    match: &workloads
      group: [apps, batch, argoproj.io]
      kind: [Deployment, StatefulSet, DaemonSet, Job, Rollout]
    to: start
    needs:
      group: apps
      kind: Deployment
      labels: { app: dapr-sidecar-injector }
      namespace: '*'
      where: &asks-for-sidecar >-
        self.spec.template.metadata.annotations['dapr.io/enabled'] == 'true'
      count: 1
    guess: &claim Its pods are taken not to work without the sidecar, though they do start.
    because: &reason A pod that is created before Dapr's injector answers has no sidecar until it is replaced.

  # dapr/dapr charts/dapr/charts/dapr_sidecar_injector
  - name: dapr-injector-chart
    match: *workloads
    to: start
    needs:
      kind: [HelmRelease, Application]
      installs: dapr
      namespace: '*'
      where: *asks-for-sidecar
      count: 1
    guess: *claim
    because: *reason
