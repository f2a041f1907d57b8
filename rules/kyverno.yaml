rules:
  # kyverno/kyverno charts/kyverno/values.yaml, charts/kyverno/charts/crds
  - name: kyverno-chart
    match:
      kind: [HelmRelease, Application]
      installs: kyverno
      values: { crds.install: [true, null] }
    provides: { groups: [kyverno.io, reports.kyverno.io, policies.kyverno.io], owned: true }
    because: The kyverno chart installs this kind.

  # kyverno/kyverno pkg/controllers: none adds a finalizer.
  - name: kyverno-no-finalizer
    match: { group: kyverno.io }
    finalizer: false

  # kyverno/kyverno api/kyverno/v2/policy_exception_types.go: it has no status.
  - name: kyverno-exception-status
    match: { group: kyverno.io, kind: PolicyException }
    readyWhen: 'true'

  # kyverno/kyverno pkg/policy/generate/validate.go, pkg/policy/mutate/validate.go, pkg/auth/auth.go
  - name: kyverno-target-kinds
    match: { group: kyverno.io, kind: [ClusterPolicy, Policy] }
    to: write
    needs:
      servedFrom: >-
        self.spec.rules.map(rule, [rule.?generate.orValue({})] + rule.?generate.?foreach.orValue([]) +
        rule.?mutate.?targets.orValue([])).flatten()
        .filter(target, has(target.kind) && target.?apiVersion.orValue('').contains('/'))
        .map(target, target.kind + '.' + target.apiVersion.split('/')[0])
    because: Kyverno's webhook refuses a policy that generates or mutates a kind which is not served.

  # kyverno/kyverno pkg/policy/generate/validate.go; charts/kyverno/values.yaml has the kinds that it may write anyway.
  - name: kyverno-background-rights
    match: { group: kyverno.io, kind: [ClusterPolicy, Policy] }
    to: write
    needs:
      group: rbac.authorization.k8s.io
      kind: ClusterRole
      where: >-
        (other.metadata.labels[?'rbac.kyverno.io/aggregate-to-background-controller'].orValue('') == 'true' ||
        other.metadata.labels[?'app.kubernetes.io/component'].orValue('') == 'background-controller') &&
        self.spec.rules.map(rule, [rule.?generate.orValue({})] + rule.?generate.?foreach.orValue([]) +
        rule.?mutate.?targets.orValue([])).flatten().map(target, target.?kind.orValue(''))
        .filter(kind, !(kind in ['', 'Ingress', 'IngressClass', 'NetworkPolicy', 'Role', 'RoleBinding', 'ConfigMap',
        'ResourceQuota', 'LimitRange', 'ResourceClaim', 'ResourceClaimTemplate'])).map(kind, kind.lowerAscii())
        .exists(kind, other.rules.exists(right, right.verbs.exists(verb, verb in ['*', 'create', 'update']) &&
        [kind + 's', kind + 'es', kind.substring(0, size(kind) - 1) + 'ies'].exists(plural,
        plural in right.?resources.orValue([]))))
      state: exists
      count: 1
    because: Kyverno's webhook refuses a policy whose targets the background controller may not write.

  # kyverno/kyverno pkg/validation/cleanuppolicy/validate.go, pkg/auth/auth.go
  - name: kyverno-cleanup-kinds
    match: { group: kyverno.io, kind: [ClusterCleanupPolicy, CleanupPolicy] }
    to: write
    needs:
      servedFrom: >-
        (self.spec.match.?any.orValue([]) + self.spec.match.?all.orValue([]))
        .map(filter, filter.?resources.?kinds.orValue([])).flatten().map(kind, kind.split('/'))
        .map(parts, size(parts) == 3 ? parts[2] + '.' + parts[0] : parts[size(parts) - 1])
    because: Kyverno's webhook refuses a cleanup policy for a kind which is not served.

  # kyverno/kyverno pkg/validation/cleanuppolicy/validate.go, charts/kyverno/templates/cleanup-controller/clusterrole.yaml
  - name: kyverno-cleanup-rights
    match: { group: kyverno.io, kind: [ClusterCleanupPolicy, CleanupPolicy] }
    to: write
    needs:
      group: rbac.authorization.k8s.io
      kind: ClusterRole
      where: >-
        (other.metadata.labels[?'rbac.kyverno.io/aggregate-to-cleanup-controller'].orValue('') == 'true' ||
        other.metadata.labels[?'app.kubernetes.io/component'].orValue('') == 'cleanup-controller') &&
        (self.spec.match.?any.orValue([]) + self.spec.match.?all.orValue([]))
        .map(filter, filter.?resources.?kinds.orValue([])).flatten().map(kind, kind.split('/').reverse()[0].lowerAscii())
        .exists(kind, other.rules.exists(right, right.verbs.exists(verb, verb in ['*', 'delete']) &&
        [kind + 's', kind + 'es', kind.substring(0, size(kind) - 1) + 'ies'].exists(plural,
        plural in right.?resources.orValue([]))))
      state: exists
      count: 1
    because: Kyverno's webhook refuses a cleanup policy for what the cleanup controller may not delete.

  # kyverno/kyverno api/kyverno/v2/policy_exception_types.go
  - name: kyverno-exception
    match:
      group: ['', apps, batch]
      kind: [Pod, Deployment, StatefulSet, DaemonSet, Job, CronJob]
    to: write
    needs:
      group: kyverno.io
      kind: PolicyException
      namespace: '*'
      where: >-
        (other.spec.match.?any.orValue([]) + other.spec.match.?all.orValue([])).exists(filter,
        self.kind in filter.resources.kinds && !has(filter.resources.selector) &&
        self.metadata.namespace in filter.resources.?namespaces.orValue([self.metadata.namespace]) &&
        filter.resources.names.exists(name, self.metadata.name.matches('^' + name.replace('*', '.*') + '$')))
      state: exists
    guess: The exception names this workload, so the policy is taken to be enforced and to refuse it otherwise.
    because: Kyverno refuses a workload that breaks an enforced policy until its PolicyException exists.
