mode: enforce
rules: { ownership: warn }
ignore: [attach-limit/missing-claims]
limits:
  - driver: cinder.csi.openstack.org
    nodeSelector: { node.kubernetes.io/instance-type: m1.large }
    max: 25
pools:
  - labels: { pool: storage, node.kubernetes.io/instance-type: m7i.48xlarge }
    taints: [{ key: storage, effect: NoSchedule }]
    limits: { ebs.csi.aws.com: 127 }
unlistedPools: detect
learn:
  limits: true
  slowVolumes: true
localVolume:
  pin: when-safe
  evictStalePins: true
ownership:
  hugeVolumeSize: 10Gi
  overrideAlways: false
