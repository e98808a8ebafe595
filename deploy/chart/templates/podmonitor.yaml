{{- if and .Values.generated (.Values.podMonitor | default dict).enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Values.generated.name | quote }}
  namespace: {{ .Values.generated.namespace | quote }}
  labels:
    {{- mergeOverwrite (include "reconcile.labels" . | fromYaml) (.Values.podMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "reconcile.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
    path: /metrics
{{- end }}
