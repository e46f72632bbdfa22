{{/* Takes the root context, and whether the plain paths are rendered. */}}
{{- define "stowage.webhookMetadata" -}}
{{- $keepsPlainPaths := index . 1 -}}
{{- with index . 0 -}}
{{- /* Without this, AKS rewrites the namespace selectors, and the next server-side apply conflicts with it. */ -}}
{{- $annotations := dict "admissions.enforcer/disabled" "true" -}}
{{- if eq .Values.certificates.source "cert-manager" -}}
  {{- $certificate := printf "%s/%s" (include "stowage.namespace" .) (include "stowage.name" .) -}}
  {{- $_ := set $annotations "cert-manager.io/inject-ca-from" $certificate -}}
{{- end -}}
{{- if $keepsPlainPaths -}}
  {{- /* Stowage is about to replace the paths that this one revision renders, and Flux must not put them back. */ -}}
  {{- $_ := set $annotations "helm.toolkit.fluxcd.io/driftDetection" "disabled" -}}
{{- end -}}
{{- if has "Fail" (list .Values.webhooks.failurePolicy .Values.webhooks.bindingGuard.failurePolicy) -}}
  {{- /* Argo CD makes no lookups. This has it roll the pods first, so that no call meets a pod that cannot answer it. */ -}}
  {{- $_ := set $annotations "argocd.argoproj.io/sync-wave" "1" -}}
{{- end -}}
name: {{ include "stowage.name" . }}
labels:
  {{- include "stowage.labelsWith" (list . (dict "stowage.dev/secret-path" "true")) | nindent 2 }}
annotations:
  {{- include "stowage.overridden" (list $annotations .Values.webhooks.annotations) | nindent 2 }}
{{- end }}
{{- end }}

{{/*
The chart leaves the paths to Stowage, which puts a secret in them. The pods of 0.2.0 and earlier answer only /mutate and
/validate, so this is not empty while such pods may run: the upgrade would otherwise take those paths from them.
*/}}
{{- define "stowage.keepsPlainPaths" -}}
{{- $name := include "stowage.name" . -}}
{{- with lookup "apps/v1" "Deployment" (include "stowage.namespace" .) $name -}}
  {{- if not (toJson .spec.template.spec.containers | contains "--webhook-configuration") }}true{{ end -}}
{{- end -}}
{{- range (lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" $name).webhooks -}}
  {{- if eq (dig "clientConfig" "service" "path" "" .) "/validate" }}true{{ end -}}
{{- end -}}
{{- end }}

{{/* What every webhook shares. Takes the root context, the path to call, which may be empty, and perhaps a timeout. */}}
{{- define "stowage.call" -}}
{{- $root := index . 0 -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: {{ slice . 2 | first | default $root.Values.webhooks.timeoutSeconds }}
clientConfig:
  service:
    namespace: {{ include "stowage.namespace" $root | quote }}
    name: {{ include "stowage.name" $root }}
    {{- with index . 1 }}
    path: {{ . }}
    {{- end }}
    port: 443
  {{- if eq $root.Values.certificates.source "secret" }}
  caBundle: {{ required "certificates.source is secret, so set certificates.caBundle" $root.Values.certificates.caBundle | b64enc }}
  {{- end }}
{{- end }}

{{/* Not empty when the chart is a dependency, whose namespace holds the parent's workloads too. */}}
{{- define "stowage.isSubchart" }}{{ if contains "/charts/" .Template.BasePath }}true{{ end }}{{ end }}

{{/* Joined by commas. GKE flags a webhook that does not leave out kube-node-lease, which holds no pods. */}}
{{- define "stowage.excludedNamespaces" -}}
{{- $own := ternary (list (include "stowage.namespace" .)) list (empty (include "stowage.isSubchart" .)) -}}
{{- concat $own (.Values.webhooks.excludedNamespaces | default list) (list "kube-node-lease") | uniq | join "," -}}
{{- end }}

{{/*
A CEL expression that is true for this release's own pods and Deployment. A Binding or a Scale has no labels, so it is
known by its name. Kubernetes names a pod DEPLOYMENT-HASH-, cut to 58 characters, and then five random ones.
*/}}
{{- define "stowage.isOwnObject" -}}
{{- $name := include "stowage.name" . -}}
{{- $random := "[bcdfghjklmnpqrstvwxz2456789]" -}}
{{- $pod := printf "%s-%s{1,10}-%s{5}" $name $random $random -}}
{{- if gt (len $name) 46 -}}
  {{- $pod = printf "%s(%s|-){5,16}" (printf "%s-" $name | trunc 58) $random -}}
{{- end -}}
request.namespace == '{{ include "stowage.namespace" . }}' && (
  request.kind.kind == 'Binding' ? object.metadata.?name.orValue('').matches('^{{ $pod }}$') :
  request.kind.kind == 'Scale' ? request.resource.resource == 'deployments' && request.name == '{{ $name }}' :
  request.kind.kind != 'PersistentVolumeClaim' && request.kind.kind != 'Eviction' &&
  object.metadata.?labels[?'app.kubernetes.io/name'].orValue('') == 'stowage' &&
  object.metadata.?labels[?'app.kubernetes.io/instance'].orValue('') == '{{ .Release.Name }}')
{{- end }}

{{/* A label selector cannot match a prefix, so prefixes become a condition. A caller can append more conditions. */}}
{{- define "stowage.scope" -}}
{{- $names := list -}}
{{- $tests := list -}}
{{- range include "stowage.excludedNamespaces" . | splitList "," -}}
  {{- if hasSuffix "*" . -}}
    {{- $tests = append $tests (printf "!request.namespace.startsWith('%s')" (trimSuffix "*" .)) -}}
  {{- else -}}
    {{- $names = append $names . -}}
  {{- end -}}
{{- end -}}
namespaceSelector:
  {{- with (.Values.webhooks.namespaceSelector).matchLabels }}
  matchLabels:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ toJson $names }}
    - key: stowage.dev/mode
      operator: NotIn
      values: ["off"]
    {{- /* AKS's own namespaces, which its admissions enforcer would have left out. */}}
    - key: kubernetes.azure.com/managedby
      operator: NotIn
      values: [aks]
    {{- /* Last, where a provider appends its own: an apply conflicts unless the whole selector is equal. */}}
    {{- with (.Values.webhooks.namespaceSelector).matchExpressions }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- with (.Values.webhooks.objectSelector).matchExpressions }}
objectSelector:
  matchExpressions:
    {{- toYaml . | nindent 4 }}
{{- end }}
matchConditions:
  - name: namespace-is-covered
    expression: {{ join " && " $tests | default "true" | quote }}
  {{- if include "stowage.isSubchart" . }}
  - name: is-not-stowage
    expression: |-
      !({{ include "stowage.isOwnObject" . | indent 6 | trim }})
  {{- end }}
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
