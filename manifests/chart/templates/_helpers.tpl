{{- define "stowage.name" -}}
{{- ternary .Release.Name (printf "%s-stowage" .Release.Name) (contains "stowage" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "stowage.selector" -}}
app.kubernetes.io/name: stowage
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "stowage.labels" -}}
{{ include "stowage.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* These two end with the labels, so that a caller can add more. */}}
{{- define "stowage.clusterMetadata" -}}
name: {{ include "stowage.name" . }}
labels:
  {{- include "stowage.labels" . | nindent 2 }}
{{- end }}

{{- define "stowage.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "stowage.clusterMetadata" . }}
{{- end }}

{{- define "stowage.image" -}}
{{- $image := .Values.image -}}
{{- required "set image.repository to where you pushed the image: none is published" $image.repository -}}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- end }}

{{/* Each source has a Secret of its own, so that a switch of source never has two writers. */}}
{{- define "stowage.tlsSecret" -}}
{{- if eq .Values.certificates.source "secret" -}}
{{- required "certificates.source is secret, so set certificates.secretName" .Values.certificates.secretName -}}
{{- else if eq .Values.certificates.source "cert-manager" -}}
{{- include "stowage.name" . }}-serving
{{- else -}}
{{- include "stowage.name" . }}-tls
{{- end -}}
{{- end }}
