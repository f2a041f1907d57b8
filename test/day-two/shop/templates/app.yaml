{{- $password := randAlphaNum 24 }}
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
{{- if and .Values.lookup $old }}{{ $password = b64dec $old.data.password }}{{ end }}
{{- $_ := set .Values "password" $password }}
apiVersion: v1
kind: Secret
metadata:
  name: login
data:
  password: {{ b64enc $password }}
  url: {{ printf "postgres://app:%s@%s" $password (.Values.host | default "db") | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  colour: {{ .Values.colour | default "blue" }}
  {{- if .Values.legacy }}
  legacy: "yes"
  {{- end }}
  {{- if .Values.inline }}
  login: "app / {{ $password }}"
  {{- end }}
---
{{- if .Values.legacy }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: legacy
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels: {app: web, tier: {{ .Values.tier }}}
  template:
    metadata:
      labels: {app: web, tier: {{ .Values.tier }}}
      annotations:
        checksum/login: {{ sha256sum $password }}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          envFrom:
            - secretRef: {name: login}
{{- if .Values.webhook }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 3
  maxReplicas: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Namespace }}
webhooks:
  - name: shop.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig:
      caBundle: Cg==
      service: {name: web, namespace: {{ .Release.Namespace }}}
{{- end }}
