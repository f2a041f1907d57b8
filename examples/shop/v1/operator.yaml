apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.db.example.com
spec:
  group: db.example.com
  scope: Namespaced
  names: { kind: Database, plural: databases }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: db-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: db-operator
rules:
  - apiGroups: [db.example.com]
    resources: [databases, databases/status]
    verbs: [get, list, watch, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: db-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: db-operator }
subjects:
  - { kind: ServiceAccount, name: db-operator, namespace: shop }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: db-operator
spec:
  selector: { matchLabels: { app: db-operator } }
  template:
    metadata: { labels: { app: db-operator } }
    spec:
      serviceAccountName: db-operator
      containers:
        - { name: operator, image: db-operator:2.4 }
