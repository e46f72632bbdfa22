// Every command that Stowage prints. People paste these, so test/cluster/advice.test.ts runs each one as printed.
import { LAST_APPLIED, typeOf, type ObjectReference } from '../../kube/index.js';

const IN_NAMESPACE = 'kubectl -n <namespace>';
/** With these flags `kubectl patch` changes nothing, and prints changed copies. In YAML they would run into one. */
const COPY = '--dry-run=client -o json -p <patch>';
/** A command that is pasted again, and fails, must not empty the only copy. */
const SAVE = '> <file>.new && mv <file>.new <file>';
const PODS_ON_NODE = 'kubectl get pods --all-namespaces --field-selector spec.nodeName=<node>';
const POD_COLUMNS = 'NAMESPACE:.metadata.namespace,NAME:.metadata.name';
const READY_COLUMN = 'READY:.status.containerStatuses[*].ready';
const PATHS_COLUMN = 'PATHS:.spec.volumes[*].hostPath.path';
const IS_RETAINED = `kubectl wait pv <volumes> --for=jsonpath='{.spec.persistentVolumeReclaimPolicy}'=Retain --timeout=10s`;
export const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** These only read. */
export const LOOK = {
  pod: `${IN_NAMESPACE} describe pod <pod>`,
  log: `${IN_NAMESPACE} logs <pod> -c <container> --tail=20`,
  previousLog: `${IN_NAMESPACE} logs <pod> -c <container> --previous --tail=20`,
  owner: `${IN_NAMESPACE} describe <owner>`,
  claim: `${IN_NAMESPACE} describe pvc <claim>`,
  claims: `${IN_NAMESPACE} get pvc`,
  snapshot: `${IN_NAMESPACE} describe volumesnapshot <snapshot>`,
  secrets: `${IN_NAMESPACE} get secrets`,
  limitRanges: `${IN_NAMESPACE} describe limitranges`,
  namespace: 'kubectl describe namespace <namespace>',
  volume: 'kubectl describe pv <volume>',
  volumes: 'kubectl get pv',
  classes: 'kubectl get storageclass',
  capacities:
    'kubectl get csistoragecapacities --all-namespaces -o custom-columns=CLASS:.storageClassName,CAPACITY:.capacity,LARGEST:.maximumVolumeSize,WHERE:.nodeTopology.matchLabels',
  apiGroup: 'kubectl api-resources --api-group <group>',
  node: 'kubectl describe node <node>',
  attachment: 'kubectl describe volumeattachment <attachment>',
  podsOnNode: PODS_ON_NODE,
  nodes: 'kubectl get nodes -L topology.kubernetes.io/zone,node.kubernetes.io/instance-type',
  drivers: "kubectl get csinodes -o custom-columns='NODE:.metadata.name,DRIVERS:.spec.drivers[*].name'",
  // No object leads from a driver to its pods. Every node plugin mounts this folder, and a controller has such a sidecar.
  nodePlugins: `${PODS_ON_NODE} -o custom-columns='${POD_COLUMNS},${READY_COLUMN},${PATHS_COLUMN}' | grep -e ^NAMESPACE -e plugins_registry`,
  controllers: `kubectl get pods --all-namespaces -o custom-columns='${POD_COLUMNS},PHASE:.status.phase,${READY_COLUMN},IMAGES:.spec.containers[*].image' | grep -e ^NAMESPACE -e <sidecar>`,
  slots: 'stowage report',
  explainNode: 'stowage explain node/<node>',
  explainClaim: 'stowage explain pvc/<claim> -n <namespace>',
} as const;

/** These change something, save a copy to a file, or wait for a change. */
export const CHANGE = {
  editOwner: `${IN_NAMESPACE} edit <owner>`,
  patchOwner: `${IN_NAMESPACE} patch <owner> --type=merge -p <patch>`,
  retryOwner: `${IN_NAMESPACE} annotate <owner> retried-at="$(date +%s)" --overwrite`,
  raiseQuota: `${IN_NAMESPACE} patch resourcequota <quota> --type=merge -p <patch>`,

  recreateNamespace: `for second in $(seq 600); do kubectl get namespace <namespace> --ignore-not-found -o yaml | grep -q '^ *deletionTimestamp:' || break; sleep 1; done; kubectl create namespace <namespace>`,

  deletePod: `${IN_NAMESPACE} delete pod <pod>`,
  savePod: `${IN_NAMESPACE} patch pod <pod> --type=merge ${COPY} ${SAVE}`,
  recreatePod: `${IN_NAMESPACE} wait pod <pod> --for=delete --timeout=10m && ${IN_NAMESPACE} create -f <file>`,
  deleteHolders: `${IN_NAMESPACE} get pods -o go-template=<holders> | sort -u | xargs -r ${IN_NAMESPACE} delete pod`,
  awaitHolder: `for second in $(seq 300); do ${IN_NAMESPACE} get pods -o go-template=<holders> | grep -q . && break; sleep 1; done`,
  restartNodePlugin: `${PODS_ON_NODE} --no-headers -o custom-columns='${POD_COLUMNS},OWNER:.metadata.ownerReferences[0].kind,${PATHS_COLUMN}' | grep ' DaemonSet .*plugins_registry' | grep -e <folder> | awk '{ print $1, $2 }' | xargs -r -L 1 kubectl delete pod -n`,

  editClaim: `${IN_NAMESPACE} edit pvc <claim>`,
  growClaims: `${IN_NAMESPACE} patch pvc <claims> -p <patch>`,
  awaitSize: `${IN_NAMESPACE} wait pvc <claims> --for=jsonpath='{.status.capacity.storage}'=<size> --timeout=10m`,
  saveClaims: `${IN_NAMESPACE} patch pvc <claims> --type=merge ${COPY} ${SAVE}`,
  deleteClaims: `${IN_NAMESPACE} delete pvc <claims> --wait=false`,
  recreateClaims: `for second in $(seq 600); do ${IN_NAMESPACE} get pvc <claims> --ignore-not-found -o yaml | grep -q '^ *deletionTimestamp:' || break; sleep 1; done; ${IN_NAMESPACE} create -f <file> || ${IN_NAMESPACE} get pvc <claims>`,
  createClaim: `printf %s <manifest> | ${IN_NAMESPACE} create -f -`,
  awaitBound: `${IN_NAMESPACE} wait pvc <claim> --for=jsonpath='{.status.phase}'=Bound --timeout=2m`,
  dropFinalizers: `(${IN_NAMESPACE} wait pvc <claims> --for=delete --timeout=30s || ${IN_NAMESPACE} patch pvc <claims> -p <patch>)`,
  // For one claim, since it may go at any moment and take its volume with it.
  dropProtection: `(${IN_NAMESPACE} wait pvc <claim> --for=delete --timeout=10s || (${IS_RETAINED} && ${IN_NAMESPACE} patch pvc <claim> -p <patch>) || ${IN_NAMESPACE} wait pvc <claim> --for=delete --timeout=1s)`,

  retain: `kubectl patch pv <volumes> -p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'`,
  patchVolumes: 'kubectl patch pv <volumes> -p <patch>',
  editVolume: 'kubectl edit pv <volume>',
  awaitRetained: IS_RETAINED,
  awaitPhase: `kubectl wait pv <volumes> --for=jsonpath='{.status.phase}'=<phase> --timeout=<timeout>`,
  saveVolumes: `kubectl patch pv <volumes> --type=merge ${COPY} ${SAVE}`,
  recreateVolumes: 'kubectl wait pv <volumes> --for=delete --timeout=10m && kubectl create -f <file>',

  saveSets: `${IN_NAMESPACE} patch statefulset <sets> --type=merge ${COPY} ${SAVE}`,
  saveGrownSet: `${IN_NAMESPACE} patch statefulset <sets> --type=json ${COPY} ${SAVE}`,
  orphanSets: `${IN_NAMESPACE} delete statefulset <sets> --cascade=orphan`,
  recreateSets: `kubectl annotate --local -f <file> ${LAST_APPLIED}- -o json | ${IN_NAMESPACE} create -f -`,

  cordon: 'kubectl cordon <node>',
  uncordon: 'kubectl uncordon <node>',
  deleteNode: 'kubectl delete node <node>',
  markOutOfService: `kubectl taint node <node> ${OUT_OF_SERVICE}=nodeshutdown:NoExecute`,
  returnToService: `kubectl wait node <node> --for=condition=Ready --timeout=24h && kubectl taint node <node> ${OUT_OF_SERVICE}-`,
} as const;

type LookTemplate = (typeof LOOK)[keyof typeof LOOK];
export type CommandTemplate = LookTemplate | (typeof CHANGE)[keyof typeof CHANGE];

/** Only `fill` makes one, so that no command can be printed that is not listed above. */
export type Command = string & { readonly isFilled: true };

/** One thing to do. A shell runs its command as printed, and a step that has to wait waits in its command. */
export interface Step {
  text: string;
  command?: Command;
  /** Its command changes the objects that it names, and so helps no other pod. */
  changes?: true;
}

/** A word, the names of several objects, or a value to write as JSON. */
type Value = string | readonly { name: string }[] | { json: object };
type NamesIn<T> = T extends `${string}<${infer Name}>${infer Rest}` ? Name | NamesIn<Rest> : never;
type ValuesFor<T> = Record<NamesIn<T>, Value> & Record<string, Value | undefined>;

const PLACEHOLDER = /<(\w+)>/g;

export function placeholdersIn(template: CommandTemplate): string[] {
  return Array.from(template.matchAll(PLACEHOLDER), ([, name = '']) => name);
}

export function fill<T extends CommandTemplate>(template: T, values: ValuesFor<T>): Command {
  return template.replace(PLACEHOLDER, (_, name: string) => asWords(values[name] ?? '')) as Command;
}

export function look<T extends LookTemplate>(text: string, template: T, values: ValuesFor<T>): Step {
  return { text, command: fill(template, values) };
}

/** Each command runs only if those before it have succeeded, so one that has `||` and follows another needs brackets. */
export function change(text: string, ...commands: Command[]): Step {
  return { text, command: commands.join(' && ') as Command, changes: true };
}

export function stepsOf(...steps: (Step | false | undefined)[]): Step[] {
  return steps.filter((step) => step !== false && step !== undefined);
}

function asWords(value: Value): string {
  if (typeof value === 'string') return shellWord(value);
  return 'json' in value ? shellQuote(JSON.stringify(value.json)) : value.map(({ name }) => shellWord(name)).join(' ');
}

/** A name from a file can contain anything, and must not pass for a flag. */
function shellWord(name: string): string {
  return /^[a-z0-9][\w./-]*$/i.test(name) ? name : shellQuote(name.replace(/^-+/, ''));
}

function shellQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** As kubectl takes it, such as `statefulset/db` or `tenant.minio.min.io/db`. */
export function kubectlName(reference: ObjectReference): string {
  const { group, kind } = typeOf(reference);
  return `${kind.toLowerCase()}${group.includes('.') ? `.${group}` : ''}/${reference.name}`;
}

/** The file in which a step saves a copy of these objects. */
export function fileFor(kind: string, namespace: string, [first]: readonly { name: string }[]): string {
  return `${kind}-${`${namespace}-${first?.name ?? ''}`.replace(/[^\w.-]/g, '_').slice(0, 200)}.json`;
}

/** A Go template that prints the pods that have a node and one of the claims. A pod with no node holds nothing. */
export function holdersTemplate(claims: readonly { name: string }[]): string {
  const names = claims.map(({ name }) => JSON.stringify(name)).join(' ');
  return `{{range $p := .items}}{{range .spec.volumes}}{{with .persistentVolumeClaim}}{{if and $p.spec.nodeName (eq .claimName ${names})}}{{println $p.metadata.name}}{{end}}{{end}}{{end}}{{end}}`;
}
