{{- /* `reconcile manifests` prints the same workloads, and a test holds the two together. */}}
{{- with $generated := .Values.generated }}
{{- $workload := $generated.workload }}
apiVersion: {{ ternary "batch/v1" "apps/v1" (eq $workload.kind "CronJob") }}
kind: {{ $workload.kind }}
metadata:
  name: {{ $workload.name | quote }}
  namespace: {{ $generated.namespace | quote }}
  labels:
    {{- include "reconcile.labels" $ | nindent 4 }}
spec:
{{- if eq $workload.kind "CronJob" }}
  schedule: {{ $workload.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- if $workload.shards }}
      completionMode: Indexed
      completions: {{ $workload.shards | int }}
      parallelism: {{ $workload.shards | int }}
      backoffLimitPerIndex: 0
      {{- else }}
      backoffLimit: 0
      {{- end }}
      activeDeadlineSeconds: 3600
      template:
        {{- include "reconcile.pod" $ | nindent 8 }}
{{- else }}
  {{- if eq $workload.kind "StatefulSet" }}
  replicas: {{ $workload.shards | int }}
  serviceName: {{ $generated.name | quote }}
  podManagementPolicy: Parallel
  {{- else if $workload.lease }}
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  {{- else }}
  replicas: 1
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- include "reconcile.selectorLabels" $ | nindent 6 }}
  template:
    {{- include "reconcile.pod" $ | nindent 4 }}
{{- end }}
{{- end }}
