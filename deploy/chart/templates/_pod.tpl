{{/* This is the pod of every kind of workload. It meets the `restricted` Pod Security level. */}}
{{- define "reconcile.pod" -}}
{{- $generated := .Values.generated }}
{{- $workload := $generated.workload }}
{{- $isLoop := ne $workload.kind "CronJob" }}
{{- $annotations := ternary (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") dict $isLoop }}
{{- range $key, $value := .Values.podAnnotations }}
  {{- $_ := set $annotations $key $value }}
{{- end }}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- range $key := list "requests" "limits" }}
  {{- $quantities := include "reconcile.withoutNulls" (index $resources $key) | fromJson }}
  {{- $resources = ternary (omit $resources $key) (set $resources $key $quantities) (empty $quantities) }}
{{- end -}}
metadata:
  labels:
    {{- include "reconcile.selectorLabels" . | nindent 4 }}
    {{- with .Values.podLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with include "reconcile.withoutNulls" $annotations | fromJson }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ $generated.name | quote }}
  terminationGracePeriodSeconds: {{ $workload.terminationGracePeriodSeconds | int }}
  {{- if not $isLoop }}
  restartPolicy: Never
  {{- end }}
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with index $.Values $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if and (eq $workload.kind "Deployment") $workload.lease }}
  topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "reconcile.selectorLabels" . | nindent 8 }}
  {{- end }}
  containers:
  - name: reconcile
    image: {{ include "reconcile.image" . | quote }}
    command: [reconcile]
    args: {{ toJson $workload.args }}
    {{- with concat $workload.env (.Values.extraEnv | default list) }}
    env:
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- if $isLoop }}
    ports:
    - name: metrics
      containerPort: 8080
    livenessProbe:
      httpGet: {path: /healthz, port: 8080}
      periodSeconds: 10
      timeoutSeconds: 5
    readinessProbe:
      httpGet: {path: /readyz, port: 8080}
      periodSeconds: 10
      timeoutSeconds: 5
    {{- end }}
    {{- with $resources }}
    resources:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    volumeMounts:
    - name: config
      mountPath: /etc/reconcile
      readOnly: true
    {{- with .Values.extraVolumeMounts }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  volumes:
  - name: config
    {{- if $workload.filesSecret }}
    projected:
      sources:
      - configMap:
          name: {{ $generated.name | quote }}
      - secret:
          name: {{ $workload.filesSecret | quote }}
          optional: true
    {{- else }}
    configMap:
      name: {{ $generated.name | quote }}
    {{- end }}
  {{- with .Values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
