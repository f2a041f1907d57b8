rules:
  # argoproj-labs/gitops-promoter api/v1alpha1/commitstatus_types.go: the phase is that of the check which it reports.
  - name: gitops-promoter-commit-status
    match: { group: promoter.argoproj.io, kind: CommitStatus }
    readyWhen: self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')

  # argoproj-labs/gitops-promoter api/v1alpha1/gitcommitstatus_types.go: each environment has a phase.
  - name: gitops-promoter-gate-status
    match: { group: promoter.argoproj.io, kind: [GitCommitStatus, TimedCommitStatus, WebRequestCommitStatus] }
    readyWhen: >-
      self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') &&
      !self.status.?environments.orValue([]).exists(e, e.?phase.orValue('') == 'failure')
