{{- if and .Values.generated (.Values.prometheusRule | default dict).enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Values.generated.name | quote }}
  namespace: {{ .Values.generated.namespace | quote }}
  labels:
    {{- mergeOverwrite (include "reconcile.labels" . | fromYaml) (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
