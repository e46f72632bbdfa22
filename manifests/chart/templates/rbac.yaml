{{- $name := include "stowage.name" . }}
{{- $selfManaged := eq .Values.certificates.source "self-managed" -}}
# `list` and `watch` keep Stowage's view. `get` confirms a fact before Stowage acts on it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "stowage.clusterMetadata" . | nindent 2 }}
rules:
  # Where a pod can run, its namespace's mode, its volumes, and the attach slots in use.
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes, persistentvolumeclaims, pods]
    verbs: [get, list, watch]
  # Slots that are still taken after a pod has gone, and attach errors.
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch]
  # Attach limits. `update` sets and lifts caps, and stores learned limits.
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get, list, watch, update]
  # The driver, topology and capacity of a claim that is not bound yet, and whether the kubelet chowns a volume.
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, storageclasses, csistoragecapacities]
    verbs: [list, watch]
  # Whether new claims fit, and whether an evicted pod's replacement would be refused.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  # Whether a claim can be filled from its snapshot.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [list, watch]
  # This rule and the next three show the nodes that an autoscaler could add.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinesets, machinepools]
    verbs: [list, watch]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [list, watch]
  - apiGroups: [cloud.google.com]
    resources: [computeclasses]
    verbs: [list, watch]
  # cluster-autoscaler's node groups that are at zero.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "stowage.autoscalerStatus" . | quote }}]
    verbs: [list, watch]
  # A cluster-autoscaler that is restarting.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler]
    verbs: [list, watch]
  # The annotation stowage.dev/writers. The chart's admission policy refuses any other change.
  - apiGroups: [""]
    resources: [persistentvolumes/status]
    verbs: [patch]
  # It reads the kubelet's reports of a slow chown, and writes its findings.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]
  # This rule and the next four find a pod's owners, and the template of a workload that is scaled.
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [""]
    resources: [replicationcontrollers, podtemplates]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [core.strimzi.io]
    resources: [strimzipodsets]
    verbs: [get]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get]
  {{- $config := .Values.config | default dict }}
  {{- if or (dig "localVolume" "evictStalePins" true $config) (dig "learn" "evictStuckPods" true $config) }}
  # To replace a pod that never started, whose node is full or whose patch is outdated.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  # To keep the secret paths, and to publish a self-managed CA.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "stowage.clusterMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
{{ include "stowage.subjects" . }}
{{- if $selfManaged }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "stowage.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "stowage.tlsSecret" . }}]
    verbs: [get, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "stowage.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
{{ include "stowage.subjects" . }}
{{- end }}
