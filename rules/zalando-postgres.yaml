rules:
  # zalando/postgres-operator charts/postgres-operator/crds
  - name: zalando-postgres-chart
    match:
      kind: [HelmRelease, Application]
      installs: postgres-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [acid.zalan.do], owned: true }
    because: The postgres-operator chart installs this kind.

  # zalando/postgres-operator charts/postgres-operator/values.yaml, secret_name_template
  - name: zalando-postgres-user-secrets
    match: { group: acid.zalan.do, kind: postgresql }
    provides:
      kind: Secret
      nameFrom: >-
        (['postgres', 'standby'] + self.spec.?users.orValue({}).map(user, user)).map(user,
        user.split('_').join('-') + '.' + self.metadata.name + '.credentials.postgresql.acid.zalan.do')
    because: The operator writes the credentials of a database user to that Secret.

  # zalando/postgres-operator pkg/apis/acid.zalan.do/v1/const.go
  - name: zalando-postgres-status
    match: { group: acid.zalan.do, kind: postgresql }
    readyWhen: self.status.PostgresClusterStatus == 'Running'
    failedWhen: self.status.PostgresClusterStatus in ['CreateFailed', 'Invalid']
