# A made-up cluster: two nodes that take 25 EBS volumes, one that takes 2, and a local disk on node-b.
apiVersion: v1
kind: Namespace
metadata: { name: default }
---
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels:
    kubernetes.io/hostname: node-a
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1a
  annotations:
    volumes.kubernetes.io/controller-managed-attach-detach: 'true'
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: node-a }
spec:
  drivers:
    - { name: ebs.csi.aws.com, nodeID: node-a, allocatable: { count: 25 } }
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels:
    kubernetes.io/hostname: node-b
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1b
  annotations:
    volumes.kubernetes.io/controller-managed-attach-detach: 'true'
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: node-b }
spec:
  drivers:
    - { name: ebs.csi.aws.com, nodeID: node-b, allocatable: { count: 25 } }
---
apiVersion: v1
kind: Node
metadata:
  name: node-c
  labels:
    kubernetes.io/hostname: node-c
    node.kubernetes.io/instance-type: d3.8xlarge
    topology.kubernetes.io/zone: us-east-1a
  annotations:
    volumes.kubernetes.io/controller-managed-attach-detach: 'true'
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: node-c }
spec:
  drivers:
    - { name: ebs.csi.aws.com, nodeID: node-c, allocatable: { count: 2 } }
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: ebs.csi.aws.com }
spec: { fsGroupPolicy: File }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
  annotations: { storageclass.kubernetes.io/is-default-class: 'true' }
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: archive, namespace: default }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 500Gi } }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: nvme-on-node-b }
spec:
  accessModes: [ReadWriteOnce]
  capacity: { storage: 5Gi }
  storageClassName: local
  local: { path: /mnt/nvme }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        # The scheduler ignores matchFields on a volume.
        - matchFields: [{ key: metadata.name, operator: In, values: [node-b] }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: scratch, namespace: default }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 5Gi } }
  storageClassName: local
  volumeName: nvme-on-node-b
