# Admits the async ownership sidecar on OpenShift: see docs/rules/ownership.md. Stowage knows this SCC by its name.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: stowage-ownership
allowHostDirVolumePlugin: false
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: false
allowedCapabilities: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID, NET_BIND_SERVICE]
requiredDropCapabilities: [ALL]
runAsUser: { type: RunAsAny }
fsGroup: { type: RunAsAny } # MustRunAs would put fsGroup back
supplementalGroups: { type: RunAsAny }
seLinuxContext: { type: MustRunAs }
seccompProfiles: [runtime/default]
volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, persistentVolumeClaim, projected, secret]
