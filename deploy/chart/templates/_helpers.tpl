{{/* These labels choose the pods. A selector cannot change, so it has our instance, and not the release's name. */}}
{{- define "reconcile.selectorLabels" -}}
app.kubernetes.io/name: reconcile
app.kubernetes.io/instance: {{ .Values.generated.instance | quote }}
{{- end }}

{{- define "reconcile.labels" -}}
{{ include "reconcile.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{/*
Writes text so that it arrives byte for byte. Helm deletes "<no value>" from all that it renders and trims the end of
each document, and YAML folds some characters that toJson leaves as they are. So all but plain ASCII is escaped.
*/}}
{{- define "reconcile.verbatim" -}}
{{ printf "%+q" . | replace "<" "\\x3c" }}
{{- end }}

{{/* Gives a mapping as JSON, less the keys that are null. Helm drops only those that have a default in values.yaml. */}}
{{- define "reconcile.withoutNulls" -}}
{{- $kept := dict }}
{{- range $key, $value := . }}
  {{- if not (kindIs "invalid" $value) }}
    {{- $_ := set $kept $key $value }}
  {{- end }}
{{- end }}
{{- toJson $kept }}
{{- end }}

{{/* A tag that looks like a number comes as one, which Go would print as 4.815162e+06. */}}
{{- define "reconcile.image" -}}
{{- $image := .Values.image | default dict }}
{{- $tag := "" }}
{{- if kindIs "string" $image.tag }}
  {{- $tag = $image.tag }}
{{- else if not (kindIs "invalid" $image.tag) }}
  {{- $tag = $image.tag | int64 | toString }}
{{- end }}
{{- if not (or $tag $image.digest .Values.generated.workload.imageHasNoTag) }}
  {{- $tag = .Chart.AppVersion }}
{{- end }}
{{- $image.repository | default "localhost/reconcile" }}{{ with $tag }}:{{ . }}{{ end }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}
