apiVersion: suite.example.com/v1
kind: Suite
metadata:
  name: main
spec:
  configs: [mongo, licence]
---
# The post-delete hooks of the config Applications run under this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cleanup
