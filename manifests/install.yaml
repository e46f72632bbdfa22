# Rendered from chart/ by `npm run manifests`. To set the image and the config, see kustomization.yaml.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "stowage"
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "stowage"
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
spec:
  # Neither a single replica nor a broken one holds up a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: stowage
      app.kubernetes.io/instance: "stowage"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "stowage"
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
---
# The replicas fill this in. It is shipped because the right to create a Secret cannot be limited to one name.
apiVersion: v1
kind: Secret
metadata:
  namespace: "stowage"
  name: stowage-tls
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
type: Opaque
---
# `list` and `watch` keep Stowage's view. `get` confirms a fact before Stowage acts on it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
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
    resourceNames: ["cluster-autoscaler-status"]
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
  # To replace a pod that never started, whose node is full or whose patch is outdated.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # To keep the secret paths, and to publish a self-managed CA.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [stowage]
    verbs: [get, watch, patch]
---
# For `stowage snapshot`, `report`, `explain` and `check`. Bind it to whoever runs them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stowage-reader
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes, persistentvolumeclaims, pods, events, resourcequotas, replicationcontrollers, podtemplates]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status"]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, csidrivers, storageclasses, csistoragecapacities, volumeattachments]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [list]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinesets, machinepools]
    verbs: [list]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [list]
  - apiGroups: [cloud.google.com]
    resources: [computeclasses]
    verbs: [list]
  - apiGroups: [core.strimzi.io]
    resources: [strimzipodsets]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [list]
  - apiGroups: ["argoproj.io"]
    resources: ["rollouts"]
    verbs: [list]
  - apiGroups: ["apps.openshift.io"]
    resources: ["deploymentconfigs"]
    verbs: [list]
  - apiGroups: ["apps.kruise.io"]
    resources: ["statefulsets"]
    verbs: [list]
  - apiGroups: ["apps.kruise.io"]
    resources: ["clonesets"]
    verbs: [list]
  - apiGroups: ["leaderworkerset.x-k8s.io"]
    resources: ["leaderworkersets"]
    verbs: [list]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets"]
    verbs: [list]
  - apiGroups: ["elasticsearch.k8s.elastic.co"]
    resources: ["elasticsearches"]
    verbs: [list]
  - apiGroups: ["minio.min.io"]
    resources: ["tenants"]
    verbs: [list]
  - apiGroups: ["kafka.strimzi.io"]
    resources: ["kafkanodepools"]
    verbs: [list]
  - apiGroups: ["postgresql.cnpg.io"]
    resources: ["clusters"]
    verbs: [list]
  - apiGroups: ["monitoring.coreos.com"]
    resources: ["prometheuses"]
    verbs: [list]
  - apiGroups: ["kubevirt.io"]
    resources: ["virtualmachines"]
    verbs: [list]
  # These two lead to the installed config.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [stowage]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: stowage
subjects:
  - kind: ServiceAccount
    namespace: "stowage"
    name: stowage
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "stowage"
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [stowage-tls]
    verbs: [get, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "stowage"
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: stowage
subjects:
  - kind: ServiceAccount
    namespace: "stowage"
    name: stowage
---
apiVersion: v1
kind: Service
metadata:
  namespace: "stowage"
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    app.kubernetes.io/name: stowage
    app.kubernetes.io/instance: "stowage"
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: ops
      port: 8080
      targetPort: ops
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "stowage"
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stowage
      app.kubernetes.io/instance: "stowage"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: stowage
        app.kubernetes.io/name: stowage
        app.kubernetes.io/version: 0.3.0
      annotations:
        # The config file. Kept here, a change rolls the pods whichever tool makes it, a rollback brings the old one
        # back, and a bad one never reaches the pods that are running.
        stowage.dev/config: |
          mode: enforce
    spec:
      serviceAccountName: stowage
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: stowage
          image: "registry.invalid/stowage:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --config=/etc/stowage/config/config.yaml
            - --port=8443
            - --ops-port=8080
            - --webhook-configuration=stowage
          env:
            - name: STOWAGE_IMAGE
              value: "registry.invalid/stowage:0.3.0"
            - name: STOWAGE_EXCLUDED_NAMESPACES
              value: "stowage,kube-system,openshift-*,kube-node-lease"
            # Node's own default is half of the container's memory limit.
            - name: NODE_OPTIONS
              value: --max-old-space-size-percentage=75
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
            - name: STOWAGE_TLS_SECRET
              value: stowage-tls
            - name: STOWAGE_SERVICE
              value: stowage
            - name: STOWAGE_WEBHOOK_CONFIGURATION
              value: stowage
            - name: STOWAGE_CA_OVERLAP_SECONDS
              value: "600"
          ports:
            - name: https
              containerPort: 8443
            - name: ops
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: ops
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          # Patient: a restart means listing the whole cluster again.
          livenessProbe:
            httpGet:
              path: /healthz
              port: ops
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 400Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: config
              mountPath: /etc/stowage/config
              readOnly: true
      volumes:
        - name: config
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.annotations['stowage.dev/config']
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: stowage
              app.kubernetes.io/instance: "stowage"
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: stowage
              app.kubernetes.io/instance: "stowage"
      nodeSelector:
        kubernetes.io/os: linux
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
    stowage.dev/secret-path: "true"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pods.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    reinvocationPolicy: IfNeeded
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      - name: has-volumes
        expression: |-
          has(object.spec.volumes) && object.spec.volumes.exists(v,
            has(v.persistentVolumeClaim) || has(v.ephemeral) || has(v.awsElasticBlockStore) ||
            has(v.gcePersistentDisk) || has(v.azureDisk) || has(v.cinder) || has(v.portworxVolume))
  - name: reapply.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    reinvocationPolicy: Never
    # Never Fail: this only rescues updates that the API server would refuse, and must hold up no other.
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      - name: undoes-a-patch
        expression: |-
          [object, oldObject].exists(pod, 'stowage.dev/patched' in pod.metadata.?annotations.orValue({})) && (
            object.spec.?affinity.orValue({}) != oldObject.spec.?affinity.orValue({}) ||
            object.spec.?securityContext.orValue({}) != oldObject.spec.?securityContext.orValue({}))
  - name: csinodes.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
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
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
    stowage.dev/secret-path: "true"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: pods.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      - name: has-volumes
        expression: |-
          has(object.spec.volumes) && object.spec.volumes.exists(v,
            has(v.persistentVolumeClaim) || has(v.ephemeral) || has(v.awsElasticBlockStore) ||
            has(v.gcePersistentDisk) || has(v.azureDisk) || has(v.cinder) || has(v.portworxVolume))
  - name: workloads.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    failurePolicy: Ignore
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
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      - name: has-volumes
        expression: |-
          object.spec.?volumeClaimTemplates.orValue([]).size() > 0 ||
          object.spec.?jobTemplate.orValue(object).spec.?template.?spec.?volumes.orValue([]).exists(v,
            has(v.persistentVolumeClaim) || has(v.ephemeral) || has(v.awsElasticBlockStore) ||
            has(v.gcePersistentDisk) || has(v.azureDisk) || has(v.cinder) || has(v.portworxVolume))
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
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    # Never Fail: no condition can tell a scale-down of every one of these kinds.
    failurePolicy: Ignore
    rules:
      - apiGroups: ["argoproj.io"]
        apiVersions: ["v1alpha1"]
        resources: ["rollouts"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["apps.openshift.io"]
        apiVersions: ["v1"]
        resources: ["deploymentconfigs"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["apps.kruise.io"]
        apiVersions: ["v1alpha1","v1beta1"]
        resources: ["statefulsets"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["apps.kruise.io"]
        apiVersions: ["v1alpha1","v1beta1"]
        resources: ["clonesets"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["leaderworkerset.x-k8s.io"]
        apiVersions: ["v1"]
        resources: ["leaderworkersets"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["jobset.x-k8s.io"]
        apiVersions: ["v1alpha2"]
        resources: ["jobsets"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["elasticsearch.k8s.elastic.co"]
        apiVersions: ["v1","v1beta1"]
        resources: ["elasticsearches"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["minio.min.io"]
        apiVersions: ["v2"]
        resources: ["tenants"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["kafka.strimzi.io"]
        apiVersions: ["v1","v1beta2"]
        resources: ["kafkanodepools"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["postgresql.cnpg.io"]
        apiVersions: ["v1"]
        resources: ["clusters"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["monitoring.coreos.com"]
        apiVersions: ["v1"]
        resources: ["prometheuses"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: ["kubevirt.io"]
        apiVersions: ["v1","v1alpha3"]
        resources: ["virtualmachines"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      # An operator's writes of status and finalizers never wait for Stowage.
      - name: changes-the-spec
        expression: |-
          request.operation == 'CREATE' ||
          !has(object.metadata.deletionTimestamp) && object.?spec.orValue({}) != oldObject.?spec.orValue({})
  - name: scale.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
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
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      - name: scales-up
        expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
      # An autoscaler reads no warning, and must not wait for one.
      - name: is-no-controller
        expression: |-
          !request.userInfo.username.startsWith('system:serviceaccount:') &&
          request.userInfo.username != 'system:kube-controller-manager'
  - name: claims.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 1
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    # Never Fail, and a short timeout: this only warns, and must not hold up a deletion.
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [persistentvolumeclaims]
        operations: [CREATE, DELETE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      # A controller reads no warning. A pipeline has a ServiceAccount too, but its claims have no owner.
      - name: is-no-controller
        expression: |-
          request.userInfo.username != 'system:kube-controller-manager' &&
          !request.userInfo.username.startsWith('system:serviceaccount:kube-system:') && !(
            request.userInfo.username.startsWith('system:serviceaccount:') &&
            (request.operation == 'DELETE' ? oldObject : object).metadata.?ownerReferences.orValue([]).size() > 0)
  - name: evictions.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 1
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    # Never Fail, and a short timeout: this only warns, and must not hold up an eviction.
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
      # Autoscalers and the clouds' upgrades read no warning. system:admin is a person on k3s and OpenShift.
      - name: is-no-controller
        expression: |-
          request.userInfo.username == 'system:admin' ||
          !request.userInfo.username.matches('^(system:|eks:|aksService$)')
  - name: bindings.stowage.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    clientConfig:
      service:
        namespace: "stowage"
        name: stowage
        port: 443
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/binding, bindings]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["stowage","kube-system","kube-node-lease"]
        - key: stowage.dev/mode
          operator: NotIn
          values: ["off"]
        - key: kubernetes.azure.com/managedby
          operator: NotIn
          values: [aks]
    matchConditions:
      - name: namespace-is-covered
        expression: "!request.namespace.startsWith('openshift-')"
---
# RBAC cannot narrow the right to patch a volume's status, and a phase of Released makes a provisioner erase the volume.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [persistentvolumes/status]
        operations: [UPDATE]
        scope: Cluster
  matchConditions:
    - name: is-stowage
      expression: request.userInfo.username == 'system:serviceaccount:stowage:stowage'
  variables:
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - message: Stowage may change only the annotation stowage.dev/writers.
      expression: |-
        object.?status == oldObject.?status &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.before.all(key, key in variables.after) &&
        variables.after.all(key, key == 'stowage.dev/writers' || variables.before[?key] == variables.after[?key])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stowage
  labels:
    app.kubernetes.io/instance: stowage
    app.kubernetes.io/name: stowage
    app.kubernetes.io/version: 0.3.0
spec:
  policyName: stowage
  validationActions: [Deny]
