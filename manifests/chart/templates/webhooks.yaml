{{- $keepsPlainPaths := not (empty (include "stowage.keepsPlainPaths" .)) }}
{{- $mutate := ternary "/mutate" "" $keepsPlainPaths }}
{{- $validate := ternary "/validate" "" $keepsPlainPaths }}
{{- /* Each rule spells out its scope: a default inside an atomic list makes a server-side apply conflict. */ -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "stowage.webhookMetadata" (list . $keepsPlainPaths) | nindent 2 }}
webhooks:
  - name: pods.stowage.dev
    {{- include "stowage.call" (list . $mutate) | nindent 4 }}
    reinvocationPolicy: IfNeeded
    {{- include "stowage.podsWithVolumes" . | nindent 4 }}
  - name: reapply.stowage.dev
    {{- include "stowage.call" (list . $mutate) | nindent 4 }}
    reinvocationPolicy: Never
    # Never Fail: this only rescues updates that the API server would refuse, and must hold up no other.
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
        scope: Namespaced
    {{- include "stowage.scope" . | nindent 4 }}
      - name: undoes-a-patch
        expression: |-
          [object, oldObject].exists(pod, 'stowage.dev/patched' in pod.metadata.?annotations.orValue({})) && (
            object.spec.?affinity.orValue({}) != oldObject.spec.?affinity.orValue({}) ||
            object.spec.?securityContext.orValue({}) != oldObject.spec.?securityContext.orValue({}))
  - name: csinodes.stowage.dev
    {{- include "stowage.call" (list . $mutate) | nindent 4 }}
    reinvocationPolicy: Never
    # Never Fail: a kubelet that cannot write its CSINode stays unready, and Stowage may need that node to run on.
    failurePolicy: Ignore
    rules:
      - apiGroups: [storage.k8s.io]
        apiVersions: [v1]
        resources: [csinodes]
        operations: [CREATE, UPDATE]
        scope: Cluster
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "stowage.webhookMetadata" (list . $keepsPlainPaths) | nindent 2 }}
webhooks:
  - name: pods.stowage.dev
    {{- include "stowage.call" (list . $validate) | nindent 4 }}
    {{- include "stowage.podsWithVolumes" . | nindent 4 }}
  - name: workloads.stowage.dev
    {{- include "stowage.call" (list . $validate) | nindent 4 }}
    failurePolicy: {{ .Values.webhooks.failurePolicy }}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets, replicasets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [replicationcontrollers]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- include "stowage.scope" . | nindent 4 }}
      - name: has-volumes
        expression: |-
          object.spec.?volumeClaimTemplates.orValue([]).size() > 0 ||
          {{- include "stowage.anyRelevantVolume" "object.spec.?jobTemplate.orValue(object).spec.?template.?spec.?volumes.orValue([])" | nindent 10 }}
      # Deletions, finalizers, scale-downs and status bookkeeping never wait for Stowage, even with failurePolicy Fail.
      - name: asks-for-new-pods
        expression: |-
          request.operation == 'CREATE' || !has(object.metadata.deletionTimestamp) && (
            object.spec.?template.orValue({}) != oldObject.spec.?template.orValue({}) ||
            object.spec.?jobTemplate.orValue({}) != oldObject.spec.?jobTemplate.orValue({}) ||
            object.spec.?ordinals.?start.orValue(0) != oldObject.spec.?ordinals.?start.orValue(0) ||
            object.spec.?replicas.orValue(0) > oldObject.spec.?replicas.orValue(0) ||
            object.spec.?parallelism.orValue(0) > oldObject.spec.?parallelism.orValue(0))
  - name: operators.stowage.dev
    {{- include "stowage.call" (list . $validate) | nindent 4 }}
    # Never Fail: no condition can tell a scale-down of every one of these kinds.
    failurePolicy: Ignore
    rules:
      {{- range include "stowage.customWorkloads" . | fromYamlArray }}
      - apiGroups: [{{ quote .group }}]
        apiVersions: {{ toJson .versions }}
        resources: [{{ quote .plural }}]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
    {{- include "stowage.scope" . | nindent 4 }}
      # An operator's writes of status and finalizers never wait for Stowage.
      - name: changes-the-spec
        expression: |-
          request.operation == 'CREATE' ||
          !has(object.metadata.deletionTimestamp) && object.?spec.orValue({}) != oldObject.?spec.orValue({})
  - name: scale.stowage.dev
    {{- include "stowage.call" (list . $validate) | nindent 4 }}
    # Never Fail: this only warns.
    failurePolicy: Ignore
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments/scale, statefulsets/scale, replicasets/scale]
        operations: [UPDATE]
        scope: Namespaced
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [replicationcontrollers/scale]
        operations: [UPDATE]
        scope: Namespaced
    {{- include "stowage.scope" . | nindent 4 }}
      - name: scales-up
        expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
      # An autoscaler reads no warning, and must not wait for one.
      - name: is-no-controller
        expression: |-
          !request.userInfo.username.startsWith('system:serviceaccount:') &&
          request.userInfo.username != 'system:kube-controller-manager'
  - name: claims.stowage.dev
    {{- include "stowage.call" (list . $validate 1) | nindent 4 }}
    # Never Fail, and a short timeout: this only warns, and must not hold up a deletion.
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [persistentvolumeclaims]
        operations: [CREATE, DELETE]
        scope: Namespaced
    {{- include "stowage.scope" . | nindent 4 }}
      # A controller reads no warning. A pipeline has a ServiceAccount too, but its claims have no owner.
      - name: is-no-controller
        expression: |-
          request.userInfo.username != 'system:kube-controller-manager' &&
          !request.userInfo.username.startsWith('system:serviceaccount:kube-system:') && !(
            request.userInfo.username.startsWith('system:serviceaccount:') &&
            (request.operation == 'DELETE' ? oldObject : object).metadata.?ownerReferences.orValue([]).size() > 0)
  - name: evictions.stowage.dev
    {{- include "stowage.call" (list . $validate 1) | nindent 4 }}
    # Never Fail, and a short timeout: this only warns, and must not hold up an eviction.
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
        scope: Namespaced
    {{- include "stowage.scope" . | nindent 4 }}
      # Autoscalers and the clouds' upgrades read no warning. system:admin is a person on k3s and OpenShift.
      - name: is-no-controller
        expression: |-
          request.userInfo.username == 'system:admin' ||
          !request.userInfo.username.matches('^(system:|eks:|aksService$)')
  {{- if .Values.webhooks.bindingGuard.enabled }}
  - name: bindings.stowage.dev
    {{- include "stowage.call" (list . $validate) | nindent 4 }}
    failurePolicy: {{ .Values.webhooks.bindingGuard.failurePolicy }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/binding, bindings]
        operations: [CREATE]
        scope: Namespaced
    {{- include "stowage.scope" . | nindent 4 }}
  {{- end }}
