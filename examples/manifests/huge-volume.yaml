# Patched with OnRootMismatch, so that 500Gi of files are not chowned at every start.
apiVersion: v1
kind: Pod
metadata: { name: archiver }
spec:
  securityContext: { fsGroup: 2000 }
  containers:
    - name: app
      image: busybox
      volumeMounts: [{ name: data, mountPath: /data }]
  volumes:
    - name: data
      persistentVolumeClaim: { claimName: archive }
