apiVersion: v1
items:
- apiVersion: stowage.dev/v2
  cluster: lab
  kind: Snapshot
  takenAt: '2027-01-02T11:01:35.792Z'
  unread: []
  webhook:
    config: |
      ignore:
      - attach-limit/missing-claims
      learn:
        limits: true
        slowVolumes: true
      limits:
      - driver: cinder.csi.openstack.org
        max: 25
        nodeSelector:
          node.kubernetes.io/instance-type: m1.large
      localVolume:
        evictStalePins: true
        pin: when-safe
      mode: enforce
      ownership:
        hugeVolumeSize: 10Gi
        overrideAlways: false
      pools:
      - labels:
          node.kubernetes.io/instance-type: m7i.48xlarge
          pool: storage
        limits:
          ebs.csi.aws.com: 127
        taints:
        - effect: NoSchedule
          key: storage
      rules: {}
      unlistedPools: detect
    name: stowage/stowage
- apiVersion: v1
  kind: Namespace
  metadata:
    name: default
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-node-lease
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-public
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-system
- apiVersion: v1
  kind: Namespace
  metadata:
    name: stowage
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2027-01-02T11:00:56Z'
    labels:
      kubernetes.io/hostname: cinder
      node.kubernetes.io/instance-type: m1.large
    name: cinder
  spec:
    unschedulable: true
  status:
    nodeInfo:
      kubeletVersion: ''
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: '2027-01-02T11:00:59Z'
    labels:
      kubernetes.io/hostname: full
    name: full
  spec:
    unschedulable: true
  status:
    nodeInfo:
      kubeletVersion: ''
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      volumes.kubernetes.io/controller-managed-attach-detach: 'true'
    creationTimestamp: '2027-01-02T11:00:19Z'
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: real
      kubernetes.io/os: linux
    name: real
  spec: {}
  status:
    conditions:
      - lastTransitionTime: '2027-01-02T11:00:19Z'
        status: 'True'
        type: Ready
    nodeInfo:
      kubeletVersion: v1.34.3
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    annotations:
      stowage.dev/patched: '{"version":1,"attach-limit":{"note":"capped cinder.csi.openstack.org at 25 (it reports 256), the declared limit.","capped":[{"driver":"cinder.csi.openstack.org","cap":25,"reported":256}]}}'
    name: cinder
  spec:
    drivers:
      - allocatable:
          count: 25
        name: cinder.csi.openstack.org
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    annotations:
      stowage.dev/learned: '{"version":1,"limits":[{"driver":"ebs.csi.aws.com","max":2,"seen":"2027-01-02T11:01:31.526Z"}]}'
      stowage.dev/patched: '{"version":1,"attach-limit":{"note":"capped ebs.csi.aws.com at 2 (it reports 25), the learned limit.","capped":[{"driver":"ebs.csi.aws.com","cap":2,"reported":25}]}}'
    name: full
  spec:
    drivers:
      - allocatable:
          count: 2
        name: ebs.csi.aws.com
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata:
    name: real
  spec: {}
- apiVersion: storage.k8s.io/v1
  kind: CSIDriver
  metadata:
    creationTimestamp: '2027-01-02T11:00:56Z'
    name: ebs.csi.aws.com
  spec:
    attachRequired: true
    fsGroupPolicy: File
    seLinuxMount: false
    storageCapacity: false
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    creationTimestamp: '2027-01-02T11:00:56Z'
    name: disks
  provisioner: ebs.csi.aws.com
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: pv-full-0
  spec:
    accessModes:
      - ReadWriteOnce
    capacity:
      storage: 1Gi
    claimRef:
      name: full-0
      namespace: default
    csi:
      driver: ebs.csi.aws.com
      fsType: ext4
      volumeHandle: pv-full-0
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    phase: Available
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: pv-full-1
  spec:
    accessModes:
      - ReadWriteOnce
    capacity:
      storage: 1Gi
    claimRef:
      name: full-1
      namespace: default
    csi:
      driver: ebs.csi.aws.com
      fsType: ext4
      volumeHandle: pv-full-1
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    phase: Available
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: pv-full-2
  spec:
    accessModes:
      - ReadWriteOnce
    capacity:
      storage: 1Gi
    claimRef:
      name: full-2
      namespace: default
    csi:
      driver: ebs.csi.aws.com
      fsType: ext4
      volumeHandle: pv-full-2
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    phase: Available
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: pv-waiting
  spec:
    accessModes:
      - ReadWriteOnce
    capacity:
      storage: 1Gi
    claimRef:
      name: waiting
      namespace: default
    local: {}
    nodeAffinity:
      required:
        nodeSelectorTerms:
          - matchFields:
              - key: metadata.name
                operator: In
                values:
                  - cinder
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: running
  spec:
    accessModes:
      - ReadWriteOnce
    capacity:
      storage: 100Gi
    claimRef:
      name: running
      namespace: default
    local: {}
    nodeAffinity:
      required:
        nodeSelectorTerms:
          - matchExpressions:
              - key: kubernetes.io/hostname
                operator: In
                values:
                  - real
    persistentVolumeReclaimPolicy: Retain
    volumeMode: Filesystem
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: full-0
    namespace: default
  spec:
    accessModes:
      - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: ''
    volumeMode: Filesystem
    volumeName: pv-full-0
  status:
    phase: Lost
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: full-1
    namespace: default
  spec:
    accessModes:
      - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: ''
    volumeMode: Filesystem
    volumeName: pv-full-1
  status:
    phase: Lost
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: full-2
    namespace: default
  spec:
    accessModes:
      - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: ''
    volumeMode: Filesystem
    volumeName: pv-full-2
  status:
    phase: Lost
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: huge
    namespace: default
  spec:
    accessModes:
      - ReadWriteOnce
    resources:
      requests:
        storage: 500Gi
    storageClassName: disks
    volumeMode: Filesystem
  status:
    phase: Pending
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: running
    namespace: default
  spec:
    accessModes:
      - ReadWriteOnce
    resources:
      requests:
        storage: 100Gi
    storageClassName: ''
    volumeMode: Filesystem
    volumeName: running
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: waiting
    namespace: default
  spec:
    accessModes:
      - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: ''
    volumeMode: Filesystem
    volumeName: pv-waiting
  status:
    phase: Bound
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    creationTimestamp: '2027-01-02T11:00:59Z'
    name: full-0
  spec:
    attacher: ebs.csi.aws.com
    nodeName: full
    source:
      persistentVolumeName: pv-full-0
  status:
    attached: true
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    creationTimestamp: '2027-01-02T11:00:59Z'
    name: full-1
  spec:
    attacher: ebs.csi.aws.com
    nodeName: full
    source:
      persistentVolumeName: pv-full-1
  status:
    attached: true
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      stowage.dev/patched: '{"version":1,"local-volume":{"note":"pinned to node real, for the local volume of claim running.","claims":[{"claim":"running","volume":"running"}],"added":{"matchExpressions":[{"key":"kubernetes.io/hostname","operator":"In","values":["real"]}]}},"ownership":{"note":"set fsGroupChangePolicy to OnRootMismatch, so that claim running (100Gi) is not chowned at every start. Files below a correct root are no longer repaired, on any volume of this pod. For one full walk, run chmod g-s on the volume''s root and recreate the pod."}}'
    creationTimestamp: '2027-01-02T11:00:58Z'
    name: running
    namespace: default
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
      - name: app
        resources: {}
        volumeMounts:
          - mountPath: /data
            name: running
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kube-api-access-tw5tk
            readOnly: true
    nodeName: real
    schedulerName: default-scheduler
    securityContext:
      fsGroup: 2000
      fsGroupChangePolicy: OnRootMismatch
      runAsGroup: 65534
      runAsUser: 65534
    tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
    volumes:
      - name: running
        persistentVolumeClaim:
          claimName: running
      - name: kube-api-access-tw5tk
        projected:
          defaultMode: 420
          sources:
            - {}
            - configMap:
                items:
                  - {}
            - downwardAPI:
                items:
                  - {}
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      stowage.dev/patched: '{"version":1,"local-volume":{"note":"pinned to node cinder, for the local volume of claim waiting.","claims":[{"claim":"waiting","volume":"pv-waiting"}],"added":{"matchFields":[{"key":"metadata.name","operator":"In","values":["cinder"]}]}}}'
    creationTimestamp: '2027-01-02T11:00:58Z'
    name: waiting
    namespace: default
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
      - name: app
        resources: {}
        volumeMounts:
          - mountPath: /mnt/v0
            name: v0
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kube-api-access-xpgfz
            readOnly: true
    schedulerName: default-scheduler
    tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
    volumes:
      - name: v0
        persistentVolumeClaim:
          claimName: waiting
      - name: kube-api-access-xpgfz
        projected:
          defaultMode: 420
          sources:
            - {}
            - configMap:
                items:
                  - {}
            - downwardAPI:
                items:
                  - {}
  status:
    conditions:
      - message: '0/2 nodes are available: 1 node(s) didn''t satisfy plugin(s) [NodeAffinity], 1 node(s) were unschedulable. no new claims to deallocate, preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.'
        status: 'False'
        type: PodScheduled
    phase: Pending
kind: List
