rules:
  # actions/actions-runner-controller controllers/actions.github.com/autoscalingrunnerset_controller.go; the chart names each after its set.
  - name: actions-runner-controller-cleanup-protection
    match:
      group: ['', rbac.authorization.k8s.io]
      kind: [ServiceAccount, Secret, Role, RoleBinding]
      where: "'actions.github.com/cleanup-protection' in self.metadata.finalizers"
    to: delete
    needs:
      group: actions.github.com
      kind: AutoscalingRunnerSet
      where: >-
        self.metadata.name.startsWith(other.metadata.name + '-gha-rs-') ||
        other.metadata.annotations.exists(key,
        key.startsWith('actions.github.com/cleanup-') && other.metadata.annotations[key] == self.metadata.name)
      state: gone
    because: The controller removes the finalizer actions.github.com/cleanup-protection only when the runner set is deleted.
