affinity: {}
audit:
  enabled: false
  resources:
    limits:
      memory: 2Gi
    requests:
      cpu: 100m
      memory: 256Mi
  schedule: '*/10 * * * *'
certificates:
  caBundle: ""
  caOverlapSeconds: 600
  issuerRef: {}
  secretName: ""
  source: self-managed
commonLabels: {}
config:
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
enabled: true
extraEnv: []
fullnameOverride: ""
global: {}
hostNetwork: false
image:
  digest: ""
  pullPolicy: IfNotPresent
  repository: localhost/stowage
  tag: released
imagePullSecrets: []
kubeMaxPdVols: 0
monitoring:
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
  prometheusRule:
    enabled: false
    labels: {}
  serviceMonitor:
    enabled: false
    interval: ""
    labels: {}
    metricRelabelings: []
    relabelings: []
    scrapeTimeout: ""
nameOverride: ""
namespaceOverride: ""
networkPolicy:
  apiServerPorts:
  - 443
  - 6443
  apiServerTo: []
  enabled: false
  metricsFrom: []
  webhookFrom: []
nodeSelector:
  kubernetes.io/os: linux
podAnnotations: {}
podLabels: {}
podSecurityContext: {}
ports:
  https: 8443
  ops: 8080
priorityClassName: ""
renderNamespace: false
replicas: 2
resources:
  limits:
    memory: 512Mi
  requests:
    cpu: 100m
    memory: 400Mi
securityContext: {}
serviceAccount:
  annotations: {}
tests:
  enabled: true
  namespace: default
  timeoutSeconds: 30
tolerations: []
webhooks:
  annotations: {}
  bindingGuard:
    enabled: true
    failurePolicy: Fail
  excludedNamespaces:
  - kube-system
  - openshift-*
  failurePolicy: Fail
  namespaceSelector: {}
  objectSelector: {}
  timeoutSeconds: 5
