{{- /* This renders nothing. It refuses what values.schema.json cannot refuse, or cannot put into words. */}}

{{- $generated := .Values.generated }}
{{- if not $generated }}
  {{- $command := printf "reconcile manifests -n %s --helm-values > values.yaml" .Release.Namespace }}
  {{- fail (printf "there is no configuration: run `%s`, and give that file to Helm with -f" $command) }}
{{- else }}

{{- if ne $generated.namespace .Release.Namespace }}
  {{- $cause := printf "the values are for the namespace %s, not %s" $generated.namespace .Release.Namespace }}
  {{- fail (printf "generated.namespace: %s: give Helm -n %s, or generate them again" $cause $generated.namespace) }}
{{- end }}

{{- range $key := list "podMonitor" "prometheusRule" }}
  {{- if and (index $.Values $key | default dict).enabled (eq $generated.workload.kind "CronJob") }}
    {{- fail (printf "%s.enabled: a CronJob serves no metrics: turn it off, or drop --mode cronjob" $key) }}
  {{- end }}
{{- end }}

{{- /*
In a file, 1.0 comes as the number 1, the commit 07777777 as 2097151, and 48151e6 with six zeros. Other whole numbers,
such as dates, arrive as they were typed.
*/}}
{{- $tag := (.Values.image | default dict).tag }}
{{- if and (kindIs "float64" $tag) (or (le $tag 2097151.0) (gt $tag 1e15) (eq (mod $tag 100) 0)) }}
  {{- fail "image.tag: YAML reads it as a number, which may have lost digits: put it in quotes" }}
{{- end }}

{{- range $label, $_ := include "reconcile.selectorLabels" . | fromYaml }}
  {{- if hasKey ($.Values.podLabels | default dict) $label }}
    {{- fail (printf "podLabels: %s is in the workload's selector, so it cannot be changed" $label) }}
  {{- end }}
{{- end }}

{{- range $extra := .Values.extraEnv }}
  {{- range $generated.workload.env }}
    {{- if eq .name $extra.name }}
      {{- fail (printf "extraEnv: the chart sets %s itself" .name) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $volumes := list "config" }}
{{- range .Values.extraVolumes }}
  {{- if has .name $volumes }}
    {{- fail (printf "extraVolumes: there is a volume named %s already" .name) }}
  {{- end }}
  {{- $volumes = append $volumes .name }}
{{- end }}

{{- range .Values.extraVolumeMounts }}
  {{- if not (has .name $volumes) }}
    {{- fail (printf "extraVolumeMounts: extraVolumes has no volume named %s" .name) }}
  {{- end }}
  {{- if eq (clean .mountPath) "/etc/reconcile" }}
    {{- fail "extraVolumeMounts: /etc/reconcile holds the configuration: choose another mountPath" }}
  {{- end }}
{{- end }}

{{- end }}
