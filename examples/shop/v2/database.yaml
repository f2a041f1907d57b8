apiVersion: db.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  size: 20Gi
  credentialsSecret: orders-credentials
---
# It runs once for each revision: after the database of wave 0, and before the pods of wave 2.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: HookSucceeded
    argocd.argoproj.io/sync-wave: '1'
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: shop:1.1
          args: [migrate]
          envFrom: [{ secretRef: { name: orders-credentials } }]
