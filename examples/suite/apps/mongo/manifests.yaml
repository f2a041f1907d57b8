apiVersion: suite.example.com/v1
kind: Config
metadata:
  name: mongo
spec:
  url: https://mongo.example.com
---
apiVersion: batch/v1
kind: Job
metadata:
  name: deregister-mongo
  annotations:
    argocd.argoproj.io/hook: PostDelete
    argocd.argoproj.io/hook-delete-policy: HookSucceeded
spec:
  template:
    spec:
      serviceAccountName: cleanup
      restartPolicy: Never
      containers:
        - { name: deregister, image: suite-tools:1.0, args: [deregister, mongo] }
