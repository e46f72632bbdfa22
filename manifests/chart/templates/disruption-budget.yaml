apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "stowage.metadata" . | nindent 2 }}
spec:
  # Neither a single replica nor a broken one holds up a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "stowage.selector" . | nindent 6 }}
