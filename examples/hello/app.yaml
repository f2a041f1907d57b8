# The example of docs/tutorial.md. It deadlocks under Argo CD: the ConfigMap comes after the pods that mount it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: nginx
          image: nginx:1.27
          volumeMounts: [{ name: page, mountPath: /usr/share/nginx/html }]
      volumes: [{ name: page, configMap: { name: page } }]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page
  annotations:
    argocd.argoproj.io/sync-wave: '1'
data:
  index.html: Hello
