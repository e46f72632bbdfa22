// The advice that several findings share, and the quoting for its commands.
import { schedulerMessage, type StoredPod } from '../kube/index.js';
import type { Finding } from './finding.js';
import { shorten } from './wording.js';

export const LOOK = {
  pod: 'kubectl -n {namespace} describe pod {pod}',
  claim: 'kubectl -n {namespace} describe pvc {claim}',
  volume: 'kubectl describe pv {volume}',
  volumes: 'kubectl get pv',
  classes: 'kubectl get storageclass',
  node: 'kubectl describe node {node}',
  attachment: 'kubectl describe volumeattachment {attachment}',
  podsOnNode: 'kubectl get pods --all-namespaces --field-selector spec.nodeName={node}',
  nodes: 'kubectl get nodes -L topology.kubernetes.io/zone,node.kubernetes.io/instance-type',
  drivers: "kubectl get csinodes -o custom-columns='NODE:.metadata.name,DRIVERS:.spec.drivers[*].name'",
  slots: 'stowage report',
};

export const EDIT_OWNER = 'kubectl -n {namespace} edit {owner}';
export const DELETE_POD = 'kubectl -n {namespace} delete pod {pod}';

export const NEVER = 'No.';
export const REPLACES_PODS = 'A change of the pod template replaces the other pods too. It touches no data.';
export const NO_RISK = 'None to data.';
export const REPLACES_CLAIM =
  'Most of a claim is immutable, so it has to be made again. That loses nothing while it is unbound.';
export const READ_THE_DRIVERS_LOG = "Mend what that error names. The log of the driver's controller says more.";

/** For a finding that keeps a pod from starting, whether it has a node or not. */
export const ALWAYS_BLOCKS = { unplaced: true, placed: true } as const;
/** For a finding that only a change of the pod template fixes. */
export const EDIT_TEMPLATE = { clears: NEVER, command: EDIT_OWNER, risk: REPLACES_PODS };

/** Quotes a name for a command that users will paste. A name from a file can contain anything. */
export function shellWord(name: string): string {
  return /^[a-z0-9][\w./-]*$/i.test(name) ? name : shellQuote(name.replace(/^-+/, ''));
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

const REFUSED_BINDING =
  /^running Bind plugin "\w+": admission webhook "bindings\.stowage\.dev" denied the request: [a-z-]+: (.*) \[([a-z-]+\/[a-z-]+)\]/;

/** The scheduler copies Stowage's refusal into the pod's status, and that is the only record of it. */
export function refusedBinding(id: string, pod: StoredPod): Finding | undefined {
  const [, text = '', refusedWith] = REFUSED_BINDING.exec(schedulerMessage(pod) ?? '') ?? [];
  if (refusedWith !== id) return undefined;
  return { id, text: `Stowage refuses its binding: ${shorten(text, 600)}`, field: ['status', 'conditions'] };
}
