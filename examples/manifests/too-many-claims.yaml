# Denied: each pod needs 30 volumes, and no node takes more than 25.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: shards }
spec:
  serviceName: shards
  selector: { matchLabels: { app: shards } }
  template:
    metadata: { labels: { app: shards } }
    spec:
      containers: [{ name: app, image: busybox }]
  volumeClaimTemplates:
    - metadata: { name: shard-1 }
      spec: &disk
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 1Gi } }
    - { metadata: { name: shard-2 }, spec: *disk }
    - { metadata: { name: shard-3 }, spec: *disk }
    - { metadata: { name: shard-4 }, spec: *disk }
    - { metadata: { name: shard-5 }, spec: *disk }
    - { metadata: { name: shard-6 }, spec: *disk }
    - { metadata: { name: shard-7 }, spec: *disk }
    - { metadata: { name: shard-8 }, spec: *disk }
    - { metadata: { name: shard-9 }, spec: *disk }
    - { metadata: { name: shard-10 }, spec: *disk }
    - { metadata: { name: shard-11 }, spec: *disk }
    - { metadata: { name: shard-12 }, spec: *disk }
    - { metadata: { name: shard-13 }, spec: *disk }
    - { metadata: { name: shard-14 }, spec: *disk }
    - { metadata: { name: shard-15 }, spec: *disk }
    - { metadata: { name: shard-16 }, spec: *disk }
    - { metadata: { name: shard-17 }, spec: *disk }
    - { metadata: { name: shard-18 }, spec: *disk }
    - { metadata: { name: shard-19 }, spec: *disk }
    - { metadata: { name: shard-20 }, spec: *disk }
    - { metadata: { name: shard-21 }, spec: *disk }
    - { metadata: { name: shard-22 }, spec: *disk }
    - { metadata: { name: shard-23 }, spec: *disk }
    - { metadata: { name: shard-24 }, spec: *disk }
    - { metadata: { name: shard-25 }, spec: *disk }
    - { metadata: { name: shard-26 }, spec: *disk }
    - { metadata: { name: shard-27 }, spec: *disk }
    - { metadata: { name: shard-28 }, spec: *disk }
    - { metadata: { name: shard-29 }, spec: *disk }
    - { metadata: { name: shard-30 }, spec: *disk }
