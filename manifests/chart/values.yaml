# For a parent chart's `condition: stowage.enabled`.
enabled: true
# The chart follows a parent's `imageRegistry`, `imagePullSecrets` and `commonLabels`.
global: {}

# Replaces the chart's name in the objects' names. The label `app.kubernetes.io/name` is always `stowage`.
nameOverride: ''
# Replaces the objects' names. Set it before you install.
fullnameOverride: ''
# Puts the objects into another namespace than the release's. Set it before you install.
namespaceOverride: ''
# Labels for every object.
commonLabels: {}

image:
  # Where you pushed the image. It is required.
  repository: ''
  # The default is the chart's version. Quote a tag such as '1.0'.
  tag: ''
  # A digest, as `sha256:...`, which replaces the tag.
  digest: ''
  # The pull policy of Stowage's own pods.
  pullPolicy: IfNotPresent
# The pull Secrets of Stowage's own pods.
imagePullSecrets: []

# Stowage's configuration. A change rolls the pods. Quote 'off', which Helm would read as false.
config:
  mode: enforce

# Declares one attach limit for EBS, GCE PD, Azure Disk and Cinder, as `KUBE_MAX_PD_VOLS`. 0 declares none.
kubeMaxPdVols: 0

webhooks:
  # What happens to pods and workloads with volumes while Stowage cannot answer: `Ignore` admits them, and `Fail`
  # refuses them.
  failurePolicy: Ignore
  # How long the API server waits for an answer, from 3 to 30.
  timeoutSeconds: 5
  # Names, or prefixes that end in `*`. Your list replaces this one. `kube-node-lease` and AKS's own namespaces are always
  # left out, and so is Stowage's namespace unless this is a subchart.
  excludedNamespaces:
    - kube-system
    - openshift-*
  # `matchLabels` and `matchExpressions`, which are added to the chart's own.
  namespaceSelector: {}
  # `matchExpressions` that leave objects out, with `NotIn` or `DoesNotExist`. A binding or a scale request lacks its
  # object's labels, and is still reviewed.
  objectSelector: {}
  # Annotations for both webhook configurations.
  annotations: {}
  bindingGuard:
    # `false` takes Stowage out of the scheduler's path.
    enabled: true
    # A binding does not show its pod's volumes, so `Fail` stops the scheduling of every pod while Stowage is down.
    failurePolicy: Ignore

certificates:
  # Who issues and renews the certificate: `self-managed`, `cert-manager`, or `secret` if you do.
  source: self-managed
  # For `self-managed`: how long a new CA is trusted before it is used, from 1 to 86400.
  caOverlapSeconds: 600
  # For `cert-manager`: an issuer that fills in `ca.crt`. Without one, the chart makes a private CA.
  issuerRef: {}
  # For `secret`: a Secret with `tls.crt` and `tls.key`.
  secretName: ''
  # For `secret`: the PEM of the CA that signed the certificate.
  caBundle: ''

# For clusters whose API server cannot reach pod addresses. Each replica then needs a node with both ports free.
hostNetwork: false
ports:
  # The port for reviews.
  https: 8443
  # The port for probes and metrics.
  ops: 8080

networkPolicy:
  # Adds a NetworkPolicy. Most network plugins apply none to pods on the host's network.
  enabled: false
  # The peers that may send reviews, as in a NetworkPolicy. An empty list allows any.
  webhookFrom: []
  # The peers that may read the metrics. An empty list allows any.
  metricsFrom: []
  # The addresses of the API server. An empty list allows any.
  apiServerTo: []
  # The API server's own port, as `kubectl -n default get endpointslice kubernetes` shows it, and the Service's.
  apiServerPorts: [443, 6443]

audit:
  # Adds a CronJob that publishes policy reports.
  enabled: false
  # When the CronJob runs.
  schedule: '*/10 * * * *'
  # The resources of the audit, which holds the whole cluster in memory.
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
    limits:
      memory: 2Gi

tests:
  # Adds the pod for `helm test`, which may create pods in the test's namespace while it runs.
  enabled: true
  # Where the test submits its dry run. Stowage must review this namespace.
  namespace: default
  # How long the test keeps trying.
  timeoutSeconds: 30

cleanup:
  # Adds a Job that lifts the caps and removes the policy reports after `helm uninstall`.
  enabled: true

# The replicas spread over nodes and zones where they can, and a drain takes one at a time.
replicas: 2
# The defaults are enough for 5,000 nodes and 150,000 pods.
resources:
  requests:
    cpu: 100m
    memory: 400Mi
  limits:
    memory: 512Mi
# A high priority keeps Stowage from being preempted.
priorityClassName: ''
# The node selector of Stowage's pods.
nodeSelector:
  kubernetes.io/os: linux
# The tolerations of Stowage's pods.
tolerations: []
# The affinity of Stowage's pods.
affinity: {}
# Further labels for Stowage's pods.
podLabels: {}
# Further annotations for Stowage's pods.
podAnnotations: {}
# Further environment variables.
extraEnv: []
# Each field replaces that field of the defaults, which meet the `restricted` Pod Security level.
podSecurityContext: {}
# The same, for the container.
securityContext: {}
serviceAccount:
  # Annotations for Stowage's ServiceAccount.
  annotations: {}

monitoring:
  serviceMonitor:
    # Adds a ServiceMonitor, which needs the Prometheus Operator's CRDs.
    enabled: false
    # The labels by which Prometheus finds it.
    labels: {}
    # How often to scrape. The default is Prometheus's own.
    interval: ''
    # How long a scrape may take. The default is Prometheus's own.
    scrapeTimeout: ''
    # Relabelings of the targets.
    relabelings: []
    # Relabelings of the series.
    metricRelabelings: []
  prometheusRule:
    # Adds the alerts as a PrometheusRule, which needs the Prometheus Operator's CRDs.
    enabled: false
    # The labels by which Prometheus finds it.
    labels: {}
  dashboard:
    # Adds a ConfigMap with the dashboard, for Grafana's sidecar.
    enabled: false
    # The labels by which the sidecar finds it.
    labels:
      grafana_dashboard: '1'

# Renders the Namespace too, for `helm template`. `helm install` has `--create-namespace`.
renderNamespace: false
