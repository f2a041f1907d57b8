argocd:
  healthChecks: [argoproj.io/Application, suite.example.com/Suite]
rules:
  - name: suite-needs-its-configs
    match: { group: suite.example.com, kind: Suite }
    to: ready
    needs: { group: suite.example.com, kind: Config, state: exists }
    because: The Suite reads its database and licence settings from its Configs.
  - name: config-finalizer-needs-suite
    match: { group: suite.example.com, kind: Config }
    to: delete
    needs: { group: suite.example.com, kind: Suite, state: exists }
    because: The Suite's controller removes the finalizer of a Config.
repositories:
  - { url: https://git.example.com/platform.git, path: . }
