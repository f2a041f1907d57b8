rules:
  # hashicorp/vault-helm templates/injector-deployment.yaml; values.yaml: the webhook fails open.
  - name: vault-agent-injector
    match: &workloads
      group: [apps, batch, argoproj.io]
      kind: [Deployment, StatefulSet, DaemonSet, Job, Rollout]
    to: start
    needs:
      group: apps
      kind: Deployment
      labels: { app.kubernetes.io/name: vault-agent-injector }
      namespace: '*'
      where: &asks-for-sidecar >-
        self.spec.template.metadata.annotations['vault.hashicorp.com/agent-inject'] == 'true'
      count: 1
    guess: &claim Its pods are taken to need the files that the agent writes.
    because: &reason A pod that is created before Vault's injector answers has no sidecar until it is replaced.

  # hashicorp/vault-helm templates/injector-deployment.yaml
  - name: vault-agent-injector-chart
    match: *workloads
    to: start
    needs:
      kind: [HelmRelease, Application]
      installs: vault
      values: { injector.enabled: [true, '-', null] }
      namespace: '*'
      where: *asks-for-sidecar
      count: 1
    guess: *claim
    because: *reason

  # hashicorp/vault-k8s agent-inject/agent/annotations.go: the agent writes its files to /vault/secrets.
  - name: vault-agent-files
    match: *workloads
    to: start
    needs:
      group: apps
      kind: Deployment
      labels: { app.kubernetes.io/name: vault-agent-injector }
      namespace: '*'
      where: &reads-files >-
        self.spec.template.metadata.annotations['vault.hashicorp.com/agent-inject'] == 'true' &&
        self.spec.template.spec.containers.exists(c,
        (c.?command.orValue([]) + c.?args.orValue([])).exists(word, string(word).contains('/vault/secrets/')))
      count: 1
    because: &no-files A pod that is created before Vault's injector answers never gets the files that its command reads.

  # hashicorp/vault-helm templates/injector-deployment.yaml
  - name: vault-agent-files-chart
    match: *workloads
    to: start
    needs:
      kind: [HelmRelease, Application]
      installs: vault
      values: { injector.enabled: [true, '-', null] }
      namespace: '*'
      where: *reads-files
      count: 1
    because: *no-files

  # hashicorp/vault-k8s agent-inject/agent/annotations.go, AnnotationAgentPrePopulateOnly
  - name: vault-agent-job-sidecar
    match:
      group: batch
      kind: Job
      where: >-
        self.spec.template.metadata.annotations['vault.hashicorp.com/agent-inject'] == 'true' &&
        !self.spec.template.metadata.annotations.exists(key,
        key.matches('^vault.hashicorp.com/agent-(pre-populate-only|enable-quit|native-sidecar|share-process-namespace)$') &&
        self.spec.template.metadata.annotations[key] != 'false') &&
        !('vault.hashicorp.com/agent-configmap' in self.spec.template.metadata.annotations) &&
        !self.spec.template.spec.?shareProcessNamespace.orValue(false)
    neverReady: true
    because: Without agent-pre-populate-only, Vault's agent keeps running after the Job's own containers have ended.
