// Causes that the kubelet or the scheduler has written into the pod's status.
import { diskEviction, schedulerMessage } from '../../kube/index.js';
import { CHANGE, clip, define, LOOK, NEVER, NO_RISK, quoteMessage, RANK, type Check } from '../kit.js';
import { schedulerAgrees } from './blocking.js';

const BLAMES_VOLUMES = /volume|PersistentVolumeClaim|free storage|CSI driver/i;

const BLAMES_CLAIM = /unbound immediate|persistentvolumeclaim "|binding volumes/;

export const POD_STATUS: Check = {
  findings: {
    'stuck/rejected': define.cause('The kubelet gave up on a pod whose node was full', {
      rank: RANK.podFailed,
      clears: NEVER,
      command: CHANGE.deletePod,
      risk: 'None: the pod has failed for good, and its controller has replaced it if it has one.',
    }),
    'stuck/evicted': define.cause("The kubelet evicted a pod for its use of the node's disk", {
      rank: RANK.podFailed,
      clears: 'No. Its replacement is evicted too if it writes as much.',
      command: LOOK.pod,
      risk: "What the pod kept on the node's disk is gone. A higher limit leaves less of that disk to other pods.",
    }),
    'stuck/scheduler': define.cause('The scheduler finds no node for its volumes', {
      rank: RANK.schedulerSays,
      certainty: 'likely',
      clears: 'Only if a node that suits its volumes opens or appears.',
      command: LOOK.nodes,
      risk: NO_RISK,
    }),
  },
  storedPod({ pod }) {
    const [{ status, spec }, eviction] = [pod, diskEviction(pod)];
    if (eviction !== undefined) {
      const limit = eviction.startsWith('The node')
        ? 'Free room on the node, or request ephemeral-storage for the pod'
        : `Raise ${eviction.startsWith('Usage') ? "the emptyDir's sizeLimit" : 'the limit on ephemeral-storage'}`;
      const text = `the kubelet of node ${clip(spec.nodeName ?? '')} evicted it: ${quoteMessage(eviction)}.`;
      const remedy = `${limit}. Or let the app write less, or write to a claim.`;
      return { id: 'stuck/evicted', text, remedy, field: ['status', 'reason'] };
    }
    if (status?.reason !== 'VolumeAttachmentLimitExceeded') return undefined;
    const text = `node ${clip(spec.nodeName ?? '')} could attach no more volumes, so its kubelet failed the pod.`;
    const remedy =
      "Delete the pod. The node's count may still be too high, so the next pod can fail there too. If it does, declare the real limit under `limits`.";
    return { id: 'stuck/rejected', text, remedy, field: ['status', 'reason'] };
  },
  waitingPod({ pod }) {
    const message = schedulerMessage(pod);
    if (message === undefined || !schedulerAgrees(BLAMES_VOLUMES, message)) return undefined;
    const text = `the scheduler says ${quoteMessage(message)}.`;
    const finding = { id: 'stuck/scheduler', text, field: ['status', 'conditions'] };
    if (!BLAMES_CLAIM.test(message))
      return { ...finding, remedy: "Compare the nodes with the pod's volumes, and open or add one that suits them." };
    return {
      ...finding,
      remedy: 'No node can help. Find out why its claims are not bound.',
      command: LOOK.claims,
      clears: 'Only when its claims are bound.',
    };
  },
};
