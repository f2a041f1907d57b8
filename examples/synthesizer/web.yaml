apiVersion: tideway.dev/v1alpha1
kind: Synthesizer
metadata:
  name: web
spec:
  image: web-synthesizer:1
  command: [node, /web.mjs]
  refs:
    - key: settings
      resource: { version: v1, kind: ConfigMap }
---
# The Composition reads its settings and writes its objects as this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web-deployer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: web-deployer
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [web-settings]
    verbs: [get, list, watch]
  - apiGroups: ['', apps]
    resources: [services, deployments]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: web-deployer
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: web-deployer }
subjects:
  - { kind: ServiceAccount, name: web-deployer }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-settings
data:
  image: nginx:1.27
  exposed: 'true'
---
apiVersion: tideway.dev/v1alpha1
kind: Composition
metadata:
  name: web
spec:
  synthesizer: { name: web }
  serviceAccountName: web-deployer
  bindings:
    - key: settings
      resource: { name: web-settings }
