apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-a
  annotations:
    argocd.argoproj.io/sync-wave: '2'
spec:
  selector: { matchLabels: { app: worker, zone: a } }
  template:
    metadata: { labels: { app: worker, zone: a } }
    spec:
      containers:
        - name: worker
          image: shop:1.0
          args: [work]
          envFrom: [{ secretRef: { name: orders-credentials } }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-b
  annotations:
    argocd.argoproj.io/sync-wave: '2'
spec:
  selector: { matchLabels: { app: worker, zone: b } }
  template:
    metadata: { labels: { app: worker, zone: b } }
    spec:
      containers:
        - name: worker
          image: shop:1.0
          args: [work]
          envFrom: [{ secretRef: { name: orders-credentials } }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-c
  annotations:
    argocd.argoproj.io/sync-wave: '2'
spec:
  selector: { matchLabels: { app: worker, zone: c } }
  template:
    metadata: { labels: { app: worker, zone: c } }
    spec:
      containers:
        - name: worker
          image: shop:1.0
          args: [work]
          envFrom: [{ secretRef: { name: orders-credentials } }]
---
# The front end starts as soon as two of the three zones can take orders.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    argocd.argoproj.io/sync-wave: '2'
    tideway.dev/apply-needs: 2 of Deployment/worker-*
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - { name: web, image: shop:1.0, args: [serve] }
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: { app: web }
  ports: [{ port: 80, targetPort: 8080 }]
