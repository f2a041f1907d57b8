rules:
  # argoproj/argo-helm charts/argo-workflows/values.yaml
  - name: argo-workflows-chart
    match:
      kind: [HelmRelease, Application]
      installs: argo-workflows
      values: { crds.install: [true, null] }
    provides:
      groups: [argoproj.io]
      kinds: [Workflow, WorkflowTemplate, ClusterWorkflowTemplate, CronWorkflow, WorkflowEventBinding]
      owned: true
    because: The argo-workflows chart installs this kind.

  # argoproj/argo-workflows pkg/apis/workflow/v1alpha1/workflow_phase.go
  - name: argo-workflows-status
    match: { group: argoproj.io, kind: Workflow }
    readyWhen: self.status.phase == 'Succeeded'
    failedWhen: self.status.phase in ['Failed', 'Error']

  # argoproj/argo-workflows pkg/apis/workflow/v1alpha1/workflow_template_types.go: it has no status.
  - name: argo-workflows-template-status
    match: { group: argoproj.io, kind: [WorkflowTemplate, ClusterWorkflowTemplate] }
    readyWhen: 'true'

  # argoproj/argo-workflows pkg/apis/workflow/v1alpha1/cron_workflow_types.go: it has no status before its first run.
  - name: argo-workflows-cron-status
    match: { group: argoproj.io, kind: CronWorkflow }
    readyWhen: >-
      self.?status.?conditions.orValue(null) == null ||
      !self.status.conditions.exists(c, c.type.endsWith('Error') && c.status == 'True')
