{{- range $event := list "install" "upgrade" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: before-{{ $event }}
  annotations:
    helm.sh/hook: pre-{{ $event }}
spec:
  ttlSecondsAfterFinished: 0
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: {{ $.Values.hookImage | default "migrate:1" }}
{{- end }}
