# A made-up cluster, for `stowage plan`: the node group `old` is due for an upgrade.
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels:
    kubernetes.io/hostname: a1
    topology.kubernetes.io/zone: us-east-1a
    node.kubernetes.io/instance-type: m5.large
    eks.amazonaws.com/nodegroup: old
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: a1 }
spec:
  drivers: [{ name: ebs.csi.aws.com, nodeID: a1, allocatable: { count: 25 } }]
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels:
    kubernetes.io/hostname: a2
    topology.kubernetes.io/zone: us-east-1a
    node.kubernetes.io/instance-type: m5.large
    eks.amazonaws.com/nodegroup: new
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: a2 }
spec:
  drivers: [{ name: ebs.csi.aws.com, nodeID: a2, allocatable: { count: 25 } }]
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels:
    kubernetes.io/hostname: b1
    topology.kubernetes.io/zone: us-east-1b
    node.kubernetes.io/instance-type: m5.large
    eks.amazonaws.com/nodegroup: old
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: { name: b1 }
spec:
  drivers: [{ name: ebs.csi.aws.com, nodeID: b1, allocatable: { count: 25 } }]
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: pv-cassandra-0 }
spec:
  accessModes: [ReadWriteOnce]
  capacity: { storage: 900Gi }
  persistentVolumeReclaimPolicy: Retain
  claimRef: { namespace: default, name: data-cassandra-0 }
  local: { path: /mnt/disk }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{ key: kubernetes.io/hostname, operator: In, values: [a1] }]
status: { phase: Bound }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data-cassandra-0, namespace: default }
spec: { accessModes: [ReadWriteOnce], volumeName: pv-cassandra-0, resources: { requests: { storage: 900Gi } } }
---
apiVersion: v1
kind: Pod
metadata:
  name: cassandra-0
  namespace: default
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: cassandra, controller: true }]
spec:
  nodeName: a1
  containers: [{ name: app, volumeMounts: [{ name: data, mountPath: /data }] }]
  volumes: [{ name: data, persistentVolumeClaim: { claimName: data-cassandra-0 } }]
status: { phase: Running }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: pv-kafka-0 }
spec:
  accessModes: [ReadWriteOnce]
  capacity: { storage: 100Gi }
  persistentVolumeReclaimPolicy: Retain
  claimRef: { namespace: default, name: data-kafka-0 }
  csi: { driver: ebs.csi.aws.com, volumeHandle: vol-0a1 }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{ key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a] }]
status: { phase: Bound }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data-kafka-0, namespace: default }
spec: { accessModes: [ReadWriteOnce], volumeName: pv-kafka-0, resources: { requests: { storage: 100Gi } } }
---
apiVersion: v1
kind: Pod
metadata:
  name: kafka-0
  namespace: default
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: kafka, controller: true }]
spec:
  nodeName: a1
  containers: [{ name: app, volumeMounts: [{ name: data, mountPath: /data }] }]
  volumes: [{ name: data, persistentVolumeClaim: { claimName: data-kafka-0 } }]
status: { phase: Running }
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: pv-postgres-0 }
spec:
  accessModes: [ReadWriteOnce]
  capacity: { storage: 50Gi }
  persistentVolumeReclaimPolicy: Retain
  claimRef: { namespace: default, name: data-postgres-0 }
  csi: { driver: ebs.csi.aws.com, volumeHandle: vol-0b1 }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{ key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b] }]
status: { phase: Bound }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data-postgres-0, namespace: default }
spec: { accessModes: [ReadWriteOnce], volumeName: pv-postgres-0, resources: { requests: { storage: 50Gi } } }
---
apiVersion: v1
kind: Pod
metadata:
  name: postgres-0
  namespace: default
  ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: postgres, controller: true }]
spec:
  nodeName: b1
  containers: [{ name: app, volumeMounts: [{ name: data, mountPath: /data }] }]
  volumes: [{ name: data, persistentVolumeClaim: { claimName: data-postgres-0 } }]
status: { phase: Running }
