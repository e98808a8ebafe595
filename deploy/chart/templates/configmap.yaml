{{- /* The pod has no checksum of this, as the loop picks an edit up by itself. */}}
{{- with $generated := .Values.generated }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $generated.name | quote }}
  namespace: {{ $generated.namespace | quote }}
  labels:
    {{- include "reconcile.labels" $ | nindent 4 }}
data:
  {{- range $generated.files }}
  {{ .name | quote }}: {{ include "reconcile.verbatim" .text }}
  {{- end }}
{{- end }}
