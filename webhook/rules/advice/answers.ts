// The answers that several findings share.
import { schedulerMessage, type StoredPod } from '../../kube/index.js';
import type { Finding } from '../finding.js';
import { shorten } from '../wording.js';
import { CHANGE } from './commands.js';

export const NEVER = 'No.';
export const REPLACES_PODS = 'A change of the pod template replaces the other pods too. It touches no data.';
export const NO_RISK = 'None to data.';
export const REPLACES_CLAIM =
  'Most of a claim is immutable, so it has to be made again. That loses nothing while it is unbound.';

/** For a finding that keeps a pod from starting, whether it has a node or not. */
export const ALWAYS_BLOCKS = { unplaced: true, placed: true } as const;
/** For a finding that only a change of the pod template fixes. */
export const EDIT_TEMPLATE = { clears: NEVER, command: CHANGE.editOwner, risk: REPLACES_PODS };

const REFUSED_BINDING =
  /^running Bind plugin "\w+": admission webhook "bindings\.stowage\.dev" denied the request: [a-z-]+: (.*) \[([a-z-]+\/[a-z-]+)\]/;

/** The scheduler copies Stowage's refusal into the pod's status, and that is the only record of it. */
export function refusedBinding(id: string, pod: StoredPod, remedy?: string): Finding | undefined {
  const [, text = '', refusedWith] = REFUSED_BINDING.exec(schedulerMessage(pod) ?? '') ?? [];
  if (refusedWith !== id) return undefined;
  const problem = remedy === undefined ? text : text.replace(remedy, '').trimEnd();
  return { id, text: `Stowage refuses its binding: ${shorten(problem, 600)}`, remedy, field: ['status', 'conditions'] };
}
