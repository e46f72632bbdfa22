# Pinned to node-b, where its local volume is.
apiVersion: v1
kind: Pod
metadata: { name: cache }
spec:
  containers:
    - name: app
      image: busybox
      volumeMounts: [{ name: data, mountPath: /data }]
  volumes:
    - name: data
      persistentVolumeClaim: { claimName: scratch }
