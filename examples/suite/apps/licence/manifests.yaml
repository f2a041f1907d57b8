apiVersion: suite.example.com/v1
kind: Config
metadata:
  name: licence
spec:
  url: https://licence.example.com
---
apiVersion: batch/v1
kind: Job
metadata:
  name: deregister-licence
  annotations:
    argocd.argoproj.io/hook: PostDelete
    argocd.argoproj.io/hook-delete-policy: HookSucceeded
spec:
  template:
    spec:
      serviceAccountName: cleanup
      restartPolicy: Never
      containers:
        - { name: deregister, image: suite-tools:1.0, args: [deregister, licence] }
