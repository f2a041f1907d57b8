rules:
  # openshift/router pkg/router/controller/unique_host.go
  - name: openshift-host-already-claimed
    match: { group: route.openshift.io, kind: Route, where: "self.spec.host != ''" }
    exclusive:
      to: ready
      namesFrom: self.spec.host + self.spec.?path.orValue('')
    because: The router admits only the oldest Route for a host and path.
