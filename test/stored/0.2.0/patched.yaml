apiVersion: v1
items:
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    annotations:
      stowage.dev/patched: '{"version":1,"attach-limit":{"note":"capped cinder.csi.openstack.org
        at 25 (it reports 256), the declared limit.","capped":[{"driver":"cinder.csi.openstack.org","cap":25,"reported":256}]}}'
    creationTimestamp: "2027-01-02T11:00:58Z"
    name: cinder
    resourceVersion: "355"
    uid: c85ff361-662b-44c4-91c1-a3101f9dd568
  spec:
    drivers:
    - allocatable:
        count: 25
      name: cinder.csi.openstack.org
      nodeID: cinder
      topologyKeys: null
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    annotations:
      stowage.dev/learned: '{"version":1,"limits":[{"driver":"ebs.csi.aws.com","max":2,"seen":"2027-01-02T11:01:31.526Z"}]}'
      stowage.dev/patched: '{"version":1,"attach-limit":{"note":"capped ebs.csi.aws.com
        at 2 (it reports 25), the learned limit.","capped":[{"driver":"ebs.csi.aws.com","cap":2,"reported":25}]}}'
    creationTimestamp: "2027-01-02T11:00:59Z"
    name: full
    resourceVersion: "448"
    uid: 4e1e6af5-8c8f-4be6-b627-75f6f18bb3a7
  spec:
    drivers:
    - allocatable:
        count: 2
      name: ebs.csi.aws.com
      nodeID: full
      topologyKeys: null
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"name":"running","namespace":"default"},"spec":{"containers":[{"command":["sh","-ec","exec sleep 100000"],"image":"localhost/busybox:lab","name":"app","securityContext":{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}},"volumeMounts":[{"mountPath":"/data","name":"running"}]}],"securityContext":{"fsGroup":2000,"runAsGroup":65534,"runAsNonRoot":true,"runAsUser":65534,"seccompProfile":{"type":"RuntimeDefault"}},"terminationGracePeriodSeconds":1,"volumes":[{"name":"running","persistentVolumeClaim":{"claimName":"running"}}]}}
      stowage.dev/patched: '{"version":1,"local-volume":{"note":"pinned to node real,
        for the local volume of claim running.","claims":[{"claim":"running","volume":"running"}],"added":{"matchExpressions":[{"key":"kubernetes.io/hostname","operator":"In","values":["real"]}]}},"ownership":{"note":"set
        fsGroupChangePolicy to OnRootMismatch, so that claim running (100Gi) is not
        chowned at every start. Files below a correct root are no longer repaired,
        on any volume of this pod. For one full walk, run chmod g-s on the volume''s
        root and recreate the pod."}}'
    creationTimestamp: "2027-01-02T11:00:58Z"
    generation: 1
    name: running
    namespace: default
    resourceVersion: "369"
    uid: 51306314-a793-4853-aebd-d04a476f966e
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: kubernetes.io/hostname
              operator: In
              values:
              - real
    containers:
    - command:
      - sh
      - -ec
      - exec sleep 100000
      image: localhost/busybox:lab
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /data
        name: running
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-tw5tk
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: real
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext:
      fsGroup: 2000
      fsGroupChangePolicy: OnRootMismatch
      runAsGroup: 65534
      runAsNonRoot: true
      runAsUser: 65534
      seccompProfile:
        type: RuntimeDefault
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 1
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: running
      persistentVolumeClaim:
        claimName: running
    - name: kube-api-access-tw5tk
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T11:00:59Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T11:00:58Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T11:00:59Z"
      observedGeneration: 1
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T11:00:59Z"
      observedGeneration: 1
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T11:00:58Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://0a4c428ed9f418df64902d9a6195d82e4d452a353a827ca895e36f78fd88c94f
      image: localhost/busybox:lab
      imageID: sha256:8a1a9f976e9a10231828d049e3a5c23b1804785151d94e9433425c1c0b91d0bc
      lastState: {}
      name: app
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2027-01-02T11:00:58Z"
      volumeMounts:
      - mountPath: /data
        name: running
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-tw5tk
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 198.51.100.1
    hostIPs:
    - ip: 198.51.100.1
    observedGeneration: 1
    phase: Running
    podIP: 198.51.100.4
    podIPs:
    - ip: 198.51.100.4
    qosClass: BestEffort
    startTime: "2027-01-02T11:00:58Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{},"name":"waiting","namespace":"default"},"spec":{"containers":[{"image":"localhost/busybox:lab","name":"app","volumeMounts":[{"mountPath":"/mnt/v0","name":"v0"}]}],"volumes":[{"name":"v0","persistentVolumeClaim":{"claimName":"waiting"}}]}}
      stowage.dev/patched: '{"version":1,"local-volume":{"note":"pinned to node cinder,
        for the local volume of claim waiting.","claims":[{"claim":"waiting","volume":"pv-waiting"}],"added":{"matchFields":[{"key":"metadata.name","operator":"In","values":["cinder"]}]}}}'
    creationTimestamp: "2027-01-02T11:00:58Z"
    generation: 1
    name: waiting
    namespace: default
    resourceVersion: "354"
    uid: 6ed7fbbd-a033-4c21-8138-39e200902587
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - cinder
    containers:
    - image: localhost/busybox:lab
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /mnt/v0
        name: v0
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-xpgfz
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: v0
      persistentVolumeClaim:
        claimName: waiting
    - name: kube-api-access-xpgfz
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2027-01-02T11:00:58Z"
      message: '0/2 nodes are available: 1 node(s) didn''t satisfy plugin(s) [NodeAffinity],
        1 node(s) were unschedulable. no new claims to deallocate, preemption: 0/2
        nodes are available: 2 Preemption is not helpful for scheduling.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: BestEffort
kind: List
metadata:
  resourceVersion: ""
