image:
  # Required: no image is published. docs/install.md shows how to build and push one.
  repository: ''
  # Defaults to the chart's appVersion.
  tag: ''
  # Replaces the tag, as sha256:...
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Stowage's config file. A change rolls the pods. Quote 'off', which Helm would read as false.
config:
  mode: enforce

# One declared limit for EBS, GCE PD, Azure Disk and Cinder: KUBE_MAX_PD_VOLS. 0 declares none.
kubeMaxPdVols: 0

webhooks:
  # What happens to pods and workloads that have volumes while Stowage cannot answer: Ignore admits, Fail refuses.
  failurePolicy: Ignore
  timeoutSeconds: 5
  # Names, or prefixes that end in *. The release's own namespace is always left out.
  excludedNamespaces:
    - kube-system
    - openshift-*
  bindingGuard:
    enabled: true
    # A binding does not show its pod's volumes, so Fail stops the scheduling of every pod while Stowage is down.
    failurePolicy: Ignore

certificates:
  # self-managed: the replicas issue and renew their own. cert-manager: it does. secret: you do.
  source: self-managed
  # self-managed: how long a new CA is published before anything is served from it.
  caOverlapSeconds: 600
  # cert-manager: an issuer that fills in ca.crt. Without one, the chart makes a private CA.
  issuerRef: {}
  # secret: a Secret with tls.crt and tls.key, and the PEM of the CA that signed them.
  secretName: ''
  caBundle: ''

replicas: 2
# The request covers the peak at 5,000 nodes and 150,000 pods: see docs/performance.md.
resources:
  requests:
    cpu: 100m
    memory: 400Mi
  limits:
    memory: 512Mi
priorityClassName: ''
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
extraEnv: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: '1'

# Renders the Namespace too. For `helm template`; `helm install` has --create-namespace.
renderNamespace: false
