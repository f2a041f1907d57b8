rules:
  # argoproj/argo-helm charts/argo-cd/values.yaml. An Application that installs it is run by it already.
  - name: argo-cd-chart
    match: { kind: HelmRelease, installs: argo-cd, values: { crds.install: [true, null] } }
    provides: { groups: [argoproj.io], kinds: [Application, ApplicationSet, AppProject], owned: true }
    because: The argo-cd chart installs this kind.

  # argoproj/argo-cd controller/appcontroller.go; server/server.go makes the default project.
  - name: argo-cd-project
    match: { group: argoproj.io, kind: Application, where: "self.spec.project != 'default'" }
    to: ready
    needs: { group: argoproj.io, kind: AppProject, nameFrom: self.spec.project, state: exists }
    because: Argo CD syncs an Application only if its AppProject exists.

  # argoproj/argo-cd controller/appcontroller.go, finalizeApplicationDeletion
  - name: argo-cd-project-cleanup
    match:
      group: argoproj.io
      kind: Application
      where: >-
        self.spec.project != 'default' &&
        self.metadata.finalizers.exists(name, name.contains('finalizer.argocd.argoproj.io'))
    to: delete
    needs: { group: argoproj.io, kind: AppProject, nameFrom: self.spec.project, state: exists }
    because: Argo CD finalizes an Application only while its AppProject exists.

  # argoproj/argo-cd controller/appcontroller.go, finalizeProjectDeletion
  - name: argo-cd-project-in-use
    match:
      group: argoproj.io
      kind: AppProject
      where: "'resources-finalizer.argocd.argoproj.io' in self.metadata.finalizers"
    to: delete
    needs: { group: argoproj.io, kind: Application, where: 'other.spec.project == self.metadata.name', state: gone }
    because: An AppProject with the finalizer stays while an Application refers to it.

  # argoproj/argo-cd controller/appcontroller.go: a project has only the finalizer that its author gives it.
  - name: argo-cd-passive-project
    match: { group: argoproj.io, kind: AppProject }
    finalizer: false
    readyWhen: 'true'
