rules:
  # open-policy-agent/gatekeeper charts/gatekeeper/crds
  - name: gatekeeper-chart
    match:
      kind: [HelmRelease, Application]
      installs: gatekeeper
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides:
      groups:
        - templates.gatekeeper.sh
        - config.gatekeeper.sh
        - mutations.gatekeeper.sh
        - expansion.gatekeeper.sh
        - externaldata.gatekeeper.sh
        - connection.gatekeeper.sh
      owned: true
    because: The gatekeeper chart installs this kind.

  # open-policy-agent/gatekeeper pkg/controller/constrainttemplate/constrainttemplate_controller.go
  - name: gatekeeper-template-kind
    match: { group: templates.gatekeeper.sh, kind: ConstraintTemplate }
    provides: { groups: [constraints.gatekeeper.sh], kindsFrom: self.spec.crd.spec.names.kind }
    because: Gatekeeper makes the CRD of a constraint from its ConstraintTemplate.

  # open-policy-agent/gatekeeper pkg/controller/constrainttemplatestatus
  - name: gatekeeper-template-status
    match: { group: templates.gatekeeper.sh, kind: ConstraintTemplate }
    readyWhen: self.status.created

  # open-policy-agent/gatekeeper pkg/controller: none adds a finalizer.
  - name: gatekeeper-no-finalizer
    match: { group: '*.gatekeeper.sh' }
    finalizer: false
