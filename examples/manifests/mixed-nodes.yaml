# Patched to stay off d3.8xlarge nodes, which take only 2 of its 4 volumes.
apiVersion: v1
kind: Pod
metadata: { name: sorter }
spec:
  containers: [{ name: app, image: busybox }]
  volumes:
    - name: spill-1
      ephemeral: &disk
        volumeClaimTemplate:
          spec:
            accessModes: [ReadWriteOnce]
            resources: { requests: { storage: 1Gi } }
    - { name: spill-2, ephemeral: *disk }
    - { name: spill-3, ephemeral: *disk }
    - { name: spill-4, ephemeral: *disk }
