import { isWaitingToStart, schedulerMessage } from '../../kube/index.js';
import type { Definition, Finding, StoredSubject } from '../kit.js';
import { attachedElsewhere } from './holders.js';

/** The scheduler gives one reason per node, so a lack of resources may be all that blocks the volume's node. */
const LACKS_RESOURCES = /Insufficient |Too many pods/;

export function schedulerAgrees(pattern: RegExp, message: string): boolean {
  return pattern.test(message) && !LACKS_RESOURCES.test(message);
}

/** Whether a finding that is true of the pod is also a reason that it has not started. */
export function holdsPodBack(finding: Definition & Finding, { pod, volumes, view }: StoredSubject): boolean {
  const { severity, unplaced = false, placed = false, evidence } = finding;
  const { nodeName } = pod.spec;
  if (severity === 'cause') return true;
  if (!isWaitingToStart(pod)) return false;
  // If the scheduler has given no message yet, assume that volumes are the reason.
  if (!nodeName)
    return unplaced instanceof RegExp ? schedulerAgrees(unplaced, schedulerMessage(pod) ?? 'volume') : unplaced;
  if (placed !== 'if attached elsewhere') return placed;
  return volumes.some(
    (each) => evidence?.claims?.includes(each.claimName ?? '') && attachedElsewhere(each, nodeName, view).length > 0,
  );
}
