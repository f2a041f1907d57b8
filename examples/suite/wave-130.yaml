apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: kinds
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: '100'
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: https://git.example.com/platform.git, path: apps/kinds }
  destination: { server: https://kubernetes.default.svc, namespace: suite }
  syncPolicy: { automated: { prune: true } }
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: suite
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: '130'
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: https://git.example.com/platform.git, path: apps/suite }
  destination: { server: https://kubernetes.default.svc, namespace: suite }
  syncPolicy: { automated: { prune: true } }
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: mongo
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: '130'
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: https://git.example.com/platform.git, path: apps/mongo }
  destination: { server: https://kubernetes.default.svc, namespace: suite }
  syncPolicy: { automated: { prune: true } }
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: licence
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: '130'
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: { repoURL: https://git.example.com/platform.git, path: apps/licence }
  destination: { server: https://kubernetes.default.svc, namespace: suite }
  syncPolicy: { automated: { prune: true } }
