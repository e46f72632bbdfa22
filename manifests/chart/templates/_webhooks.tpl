{{- define "stowage.webhookMetadata" -}}
{{ include "stowage.clusterMetadata" . }}
{{- if eq .Values.certificates.source "cert-manager" }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "stowage.name" . }}
{{- end }}
{{- end }}

{{/* What every webhook shares. Takes the root context and the path to call. */}}
{{- define "stowage.call" -}}
{{- $root := index . 0 -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: {{ $root.Values.webhooks.timeoutSeconds }}
clientConfig:
  service:
    namespace: {{ $root.Release.Namespace | quote }}
    name: {{ include "stowage.name" $root }}
    path: {{ index . 1 }}
    port: 443
  {{- if eq $root.Values.certificates.source "secret" }}
  caBundle: {{ required "certificates.source is secret, so set certificates.caBundle" $root.Values.certificates.caBundle | b64enc }}
  {{- end }}
{{- end }}

{{/* A label selector cannot match a prefix, so prefixes become a condition. A caller can append more conditions. */}}
{{- define "stowage.scope" -}}
{{- $names := list .Release.Namespace -}}
{{- $tests := list -}}
{{- range .Values.webhooks.excludedNamespaces -}}
  {{- if hasSuffix "*" . -}}
    {{- $tests = append $tests (printf "!request.namespace.startsWith('%s')" (trimSuffix "*" .)) -}}
  {{- else -}}
    {{- $names = append $names . -}}
  {{- end -}}
{{- end -}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ uniq $names | toJson }}
    - key: stowage.dev/mode
      operator: NotIn
      values: ["off"]
matchConditions:
  - name: namespace-is-covered
    expression: {{ join " && " $tests | default "true" | quote }}
{{- end }}

{{/* Takes a CEL expression for a list of volumes. */}}
{{- define "stowage.anyRelevantVolume" -}}
{{ . }}.exists(v,
  has(v.persistentVolumeClaim) || has(v.ephemeral) || has(v.awsElasticBlockStore) ||
  has(v.gcePersistentDisk) || has(v.azureDisk) || has(v.cinder) || has(v.portworxVolume))
{{- end }}

{{- define "stowage.podsWithVolumes" -}}
failurePolicy: {{ .Values.webhooks.failurePolicy }}
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE]
    scope: Namespaced
{{ include "stowage.scope" . }}
  - name: has-volumes
    expression: |-
      has(object.spec.volumes) && {{ include "stowage.anyRelevantVolume" "object.spec.volumes" | indent 6 | trim }}
{{- end }}
