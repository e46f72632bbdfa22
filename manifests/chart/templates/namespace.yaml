{{- if .Values.renderNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace | quote }}
  labels:
    {{- include "stowage.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
