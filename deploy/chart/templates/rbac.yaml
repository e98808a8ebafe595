{{- with $generated := .Values.generated }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $generated.name | quote }}
  namespace: {{ $generated.namespace | quote }}
  labels:
    {{- include "reconcile.labels" $ | nindent 4 }}
  {{- with include "reconcile.withoutNulls" ($.Values.serviceAccount | default dict).annotations | fromJson }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- range $generated.rights }}
{{- $role := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  name: {{ $generated.name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "reconcile.labels" $ | nindent 4 }}
rules:
{{- range .rules }}
- {{ toJson . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  name: {{ $generated.name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "reconcile.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ $generated.name | quote }}
subjects:
- kind: ServiceAccount
  name: {{ $generated.name | quote }}
  namespace: {{ $generated.namespace | quote }}
{{- end }}
{{- end }}
