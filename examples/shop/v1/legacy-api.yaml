# The next revision drops this Service. Its expression can then never pass, so its deletion counts as its readiness.
apiVersion: v1
kind: Service
metadata:
  name: legacy-api
  annotations:
    tideway.dev/ready-when: has(self.spec.clusterIP)
spec:
  selector: { app: web }
  ports: [{ port: 8081 }]
