// Volumes that are stuck on another node, and when a detach may be forced.
import { hasFinished, isMultiNode } from '../../kube/index.js';
import { byName } from '../../util.js';
import { ATTACHMENTS, CSI_DRIVERS, isLocal, NODES, VOLUMES, whyUnavailable } from '../../view/index.js';
import type { Attachment, Backing, View } from '../../view/index.js';
import { change, CHANGE, clip, define, fill, inObject, LOOK, look, RANK, stepsOf, OUT_OF_SERVICE } from '../kit.js';
import type { Check, Finding } from '../kit.js';
import { explainError } from './driver-errors.js';
import { attachedElsewhere, attachmentOn, attachmentsOf } from './holders.js';

export const DOWN_NODE: Check = {
  findings: {
    'stuck/local-node-unreachable': define.cause('A local volume is on a node that does not answer', {
      rank: RANK.localNodeDown,
      clears: 'Only if the node comes back.',
      command: LOOK.node,
      risk: 'Deleting the claim gives the pod an empty volume, and can erase the old one when the node returns.',
    }),
    'stuck/node-unreachable': define.cause('A volume is on a node that does not answer', {
      rank: RANK.ownNodeDown,
      clears:
        'Only if the node comes back. Kubernetes may force a detach 6 minutes after the old pod is gone, but a pod on that node stays Terminating.',
      command: LOOK.node,
      risk: 'Forcing a detach from a node that still runs can corrupt data.',
    }),
    'stuck/node-not-ready': define.cause('A volume is still attached to a node that is not ready', {
      rank: RANK.heldByOtherNode,
      clears: 'Yes, once the old pod has stopped and the volume is detached.',
      command: LOOK.node,
      risk: 'The node is running and may still write to the volume, so forcing a detach can corrupt data.',
    }),
    'stuck/detach-failed': define.cause('A volume fails to detach from another node', {
      rank: RANK.heldByOtherNode,
      clears: 'Not while the detach fails.',
      command: LOOK.attachment,
      risk: 'Detaching in the cloud, or removing the finalizer, can corrupt data if the volume is still mounted.',
    }),
  },
  // Whatever its status, a pod on an unreachable node cannot be replaced while its disks are attached there.
  storedPod({ pod, volumes, view }) {
    const { nodeName = '' } = pod.spec;
    if (hasFinished(pod) || !isUnreachable(nodeName, view)) return undefined;
    const held = volumes.map((each): Held => ({ ...each, nodeName, attachment: attachmentOn(nodeName, each, view) }));
    const local = held.map((each) => onlyOnUnreachableNode(each, view)).find(Boolean);
    if (!local) return held.map((each) => onUnreachableNode(each, view));
    // One local volume keeps the pod on that node, so it is the answer for the pod's other claims too.
    const claims = new Set([...(local.evidence?.claims ?? []), ...volumes.flatMap(({ claimName }) => claimName ?? [])]);
    return { ...local, evidence: { ...local.evidence, claims: [...claims] } };
  },
  waitingPod({ pod: { spec }, volumes, view }) {
    const held = volumes.flatMap((each) =>
      spec.nodeName ? heldBy(attachedElsewhere(each, spec.nodeName, view), each) : [],
    );
    return held.map((each) => unreleased(each, view) ?? onUnreadyNode(each, view));
  },
  claim: (backing, { view }) => heldBy(attachmentsOf(backing, view), backing).map((each) => unreleased(each, view)),
  node: (nodeName, { view }) =>
    [...view.where(ATTACHMENTS, 'node', nodeName)].sort(byName).map((attachment) => {
      const volume = view.get(VOLUMES, attachment.volumeName ?? '');
      return unreleased({ claimName: volume?.claimKey ?? attachment.volumeName, volume, nodeName, attachment }, view);
    }),
};

/** A volume that a node has, with its attachment if there is one. */
interface Held extends Backing {
  nodeName: string;
  attachment?: Attachment;
}

function heldBy(attachments: Attachment[], backing: Backing): Held[] {
  return attachments.map((attachment) => ({ ...backing, nodeName: attachment.nodeName, attachment }));
}

/** Whether its state is unknown. A node that reports Ready=False is running, and can still write to its disks. */
export function isUnreachable(nodeName: string, view: View): boolean {
  const node = view.nodes.get(nodeName);
  if (!node) return false;
  return node.readiness === undefined ? whyUnavailable(node) === 'unreachable' : node.readiness === 'Unknown';
}

function inNode({ claimName = '', nodeName }: Held): Pick<Finding, 'object' | 'field' | 'evidence'> {
  const evidence = { claims: [claimName], node: nodeName };
  return { ...inObject(NODES, { name: nodeName }, ['status', 'conditions']), evidence };
}

function stillOn({ claimName = '', nodeName }: Held): string {
  return `claim ${clip(claimName)} is still attached to node ${clip(nodeName)}`;
}

/** For a node other than the pod's own. These findings apply whether or not a pod waits for the volume. */
function unreleased(held: Held, view: View): Finding | undefined {
  const finding = onlyOnUnreachableNode(held, view) ?? onUnreachableNode(held, view) ?? detachFails(held, view);
  return finding && { ...finding, rank: RANK.heldByOtherNode };
}

function onlyOnUnreachableNode(held: Held, view: View): Finding | undefined {
  const [{ claimName = '', volume, nodeName }, { nodes }] = [held, view];
  if (!volume || !isUnreachable(nodeName, view) || !isLocal(volume, nodes)) return undefined;
  if (!nodes.matching(volume.affinity ?? []).without(nodes.named(nodeName)).isEmpty) return undefined;
  const text = `the volume of claim ${clip(claimName)} can be used only on node ${clip(nodeName)}, which is unreachable.`;
  const remedy = 'Bring the node back. No other node can use the volume, so forcing the pod off would not help.';
  const giveUp = change(
    'Delete the Node. `stowage explain` then prints the steps that start the pod again on an empty volume.',
    fill(CHANGE.deleteNode, { node: nodeName }),
  );
  const alternative = { when: 'the machine and its disks are lost for good', steps: [giveUp] };
  return { id: 'stuck/local-node-unreachable', text, remedy, alternative, ...inNode(held) };
}

function onUnreachableNode(held: Held, view: View): Finding | undefined {
  const { nodeName, attachment } = held;
  if (!isUnreachable(nodeName, view) || !isAttachedExclusively(held, view)) return undefined;
  const names = { node: nodeName };
  const removeTaint = change(
    'Leave the taint until the pods have moved and the node has recovered. Then remove it.',
    fill(CHANGE.returnToService, names),
  );
  const finding = { id: 'stuck/node-unreachable', text: `${stillOn(held)}, which is unreachable.`, ...inNode(held) };
  if (view.nodes.get(nodeName)?.taints.some(({ key }) => key === OUT_OF_SERVICE)) {
    const remedy =
      "The node is marked as out of service already. If the volume stays, check that the old pod does not tolerate that taint, and that the driver's controller is running.";
    return (
      detachFails(held, view) ?? {
        ...finding,
        remedy,
        clears: 'Yes, once Kubernetes has deleted the old pod and the driver has detached the volume.',
        steps: [look(remedy, LOOK.node, names), removeTaint],
        risk: 'If the taint goes before the node has recovered, new pods can land beside its stale mounts.',
      }
    );
  }
  const steps = stepsOf(
    {
      text: `Bring node ${clip(nodeName)} back if you can. Otherwise confirm that it is powered off, and not restarting.`,
    },
    change(
      'Only then mark it as out of service. Kubernetes deletes its pods and detaches their volumes.',
      fill(CHANGE.markOutOfService, names),
    ),
    attachment?.detachError !== undefined && {
      text: "If the detach still fails, read the log of the driver's controller. The taint does not help with that.",
    },
    removeTaint,
  );
  const remedy = 'Bring the node back. Or confirm that it is powered off, and only then mark it as out of service.';
  return { ...finding, remedy, steps };
}

/** Only for a pod that waits on another node. A volume on a NotReady node is not stuck by itself. */
function onUnreadyNode(held: Held, view: View): Finding | undefined {
  if (view.nodes.get(held.nodeName)?.readiness !== 'False') return undefined;
  const text = `${stillOn(held)}, which is running but not ready.`;
  const remedy =
    'Find out why the node is not ready, or stop the pod that uses the volume there. Do not force a detach.';
  return { id: 'stuck/node-not-ready', text, remedy, ...inNode(held) };
}

function detachFails(held: Held, view: View): Finding | undefined {
  const { claimName = '', nodeName, attachment, volume } = held;
  if (attachment?.detachError === undefined) return undefined;
  const isGone = view.nodes.size > 0 && !view.nodes.get(nodeName);
  return {
    id: 'stuck/detach-failed',
    ...explainError(
      'detach',
      `${stillOn(held)}${isGone ? ', which is gone' : ''}, and its detach fails`,
      attachment.detachError,
      { view, volume, driver: attachment.driver, nodeName, attachment },
    ),
    ...inObject(ATTACHMENTS, attachment, ['status', 'detachError']),
    evidence: { claims: [claimName], node: nodeName, attachment: attachment.name },
  };
}

/** Whether no other node can attach the volume until this one has detached it. */
function isAttachedExclusively({ volume, attachment }: Held, view: View): boolean {
  if (!volume || isMultiNode(volume)) return false;
  if (attachment) return true;
  return volume.disk !== undefined && view.get(CSI_DRIVERS, volume.disk.driver)?.attachRequired !== false;
}
