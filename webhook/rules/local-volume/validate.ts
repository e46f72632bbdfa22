import { isMultiNode, requiredTerms, requirementsOf, valueMatches } from '../../kube/index.js';
import { findPlacement, repellingNodes, schedulableNow } from '../../placement/index.js';
import { getOwn } from '../../util.js';
import { isLocal, NODES, VOLUMES, type ResolvedVolume } from '../../view/index.js';
import { behaviourOf } from '../../workloads/index.js';
import { AFFINITY_FIELD, inClaims, inObject } from '../finding.js';
import { adviceForClosed, clip, describeRequirement, look, LOOK, named, stepsToStartEmpty } from '../kit.js';
import { volumeOrSoleMatch, type Binding, type Step } from '../kit.js';
import { findConflict, findMismatch } from './conflict.js';
import type { Finding, Settings, Subject } from './declarations.js';
import { describeLocation, findLocalClaims, inLocalClaims, isNodeGone, namedNodes } from './local-claims.js';
import { nodesOfThatName } from './local-claims.js';
import type { LocalClaim } from './local-claims.js';
import { MAX_PIN_TERMS, needsPin, pinTerms } from './pin.js';

export function checkLocalVolumes(subject: Subject): Finding | undefined {
  const locals = findLocalClaims(subject.volumes, subject.view.nodes);
  if (locals.length === 0) return undefined;
  return (
    findConflict(subject, locals) ??
    noNode(subject, locals) ??
    findMismatch(subject, locals) ??
    pinTooLarge(subject, locals) ??
    nodeUnavailable(subject, locals)
  );
}

export const NODE_GONE_REMEDY =
  "Bring the node back. If it is lost for good, start again with an empty volume: set the volume's reclaim policy to Retain, delete the claim and then the pod, and create the claim again without volumeName.";

function noNode(subject: Subject, locals: LocalClaim[]): Finding | undefined {
  const {
    pod,
    view: { nodes },
  } = subject;
  const local = locals.find((each) => each.nodes.isEmpty);
  if (!local || nodes.size === 0) return undefined;
  const { claimName, volume } = local;
  const which = `the local volume of claim ${clip(claimName)}`;
  if (isNodeGone(volume, nodes)) {
    const text = `${which} is on ${describeLocation(local, nodes)}, which is not in the cluster.`;
    const advice = subject.isStored && { steps: stepsForLostNode(subject), awaitedNodes: namedNodes(volume) };
    return {
      id: 'local-volume/node-gone',
      text,
      remedy: NODE_GONE_REMEDY,
      ...advice,
      ...inClaims({ pod }, [claimName]),
    };
  }
  const [node] = nodes.each(nodesOfThatName(volume, nodes));
  const requirements = (volume.affinity ?? []).flatMap(requirementsOf);
  const actual = (key: string): string | undefined =>
    key === 'metadata.name' ? node?.name : getOwn(node?.labels, key);
  const unmet = requirements.find((each) => !valueMatches(each, actual(each.key))) ?? requirements[0];
  if (!unmet) return undefined;
  const value = actual(unmet.key);
  const found = value === undefined ? 'lacks that label' : `has ${clip(value)}`;
  return {
    id: 'local-volume/node-mismatch',
    text: `${which} needs ${describeRequirement(unmet)}, but ${node ? `node ${clip(node.name)} ${found}` : 'no node has that'}.`,
    remedy:
      value === undefined
        ? "Check that the volume's driver runs on its node, or restore the label."
        : "Make the node's label and the volume's node affinity agree. The data needs no change.",
    ...inClaims({ pod }, [claimName]),
  };
}

function stepsForLostNode(subject: Subject): Step[] {
  const { nodes } = subject.view;
  const lost = subject.volumes.filter(({ volume }) => volume && isLocal(volume, nodes) && isNodeGone(volume, nodes));
  const text =
    'The data is on the disk of that node, so bring it back under its old name if you can. Go on only if it is lost for good.';
  return [look(text, LOOK.nodes, {}), ...stepsToStartEmpty(lost, subject)];
}

function pinTooLarge({ pod, view }: Subject, locals: LocalClaim[]): Finding | undefined {
  if (!needsPin(pod, locals) || pinTerms(requiredTerms(pod), locals, view.nodes)) return undefined;
  return {
    id: 'local-volume/pin-too-large',
    text: `not pinned to its local volumes, as that would take more than ${MAX_PIN_TERMS} affinity terms.`,
    remedy: 'Use fewer nodeSelectorTerms.',
    field: AFFINITY_FIELD,
  };
}

function nodeUnavailable(subject: Subject, locals: LocalClaim[]): Finding | undefined {
  if (subject.toPlace === 0 || subject.view.nodes.size === 0) return undefined;
  const repelling = repellingNodes(subject);
  const local = locals.find(({ nodes }) => schedulableNow(nodes, repelling).isEmpty);
  if (!local) return undefined;
  const { state, ...advice } = adviceForClosed(local.nodes, repelling, subject);
  const where = describeLocation(local, subject.view.nodes);
  const text = `the local volume of claim ${clip(local.claimName)} is on ${where}, which ${state}.`;
  return { id: 'local-volume/node-unavailable', text, ...inLocalClaims(subject, [local]), ...advice };
}

export function neverProvisioned({ pod, volumes }: Subject): Finding | undefined {
  if (!pod.spec.nodeName) return undefined;
  const waitsForScheduler = ({ claim, storageClass }: ResolvedVolume): boolean =>
    !!storageClass?.waitsForConsumer && claim?.volumeName === undefined && claim?.selectedNode === undefined;
  const names = volumes.filter(waitsForScheduler).map(({ claimName = '' }) => claimName);
  if (names.length === 0) return undefined;
  return {
    id: 'local-volume/never-provisioned',
    text: `nothing will provision ${named('claim', names)}: WaitForFirstConsumer waits for the scheduler, which nodeName bypasses.`,
    remedy: 'Use node affinity instead of nodeName.',
    evidence: { claims: names },
    field: ['spec', 'nodeName'],
  };
}

/** A volume that offers several nodes access is taken to be a file system that each node mounts at that path. */
export function untiedHostPath(subject: Subject): Finding | undefined {
  const isUntied = (each: ResolvedVolume): boolean => {
    const volume = volumeOrSoleMatch(each, subject.view);
    if (volume?.type !== 'hostPath' || volume.affinity || volume.annotation) return false;
    return !isMultiNode(volume) && !each.entry.persistentVolumeClaim?.readOnly;
  };
  const untied = subject.volumes.find(isUntied);
  const [{ claimName = '' } = {}, volume] = [untied, untied && volumeOrSoleMatch(untied, subject.view)];
  if (!volume || behaviourOf(subject.pod)?.coversEveryNode) return undefined;
  const { nodes } = findPlacement(subject);
  if (nodes.size < 2) return undefined;
  return {
    id: 'local-volume/no-affinity',
    text: `claim ${clip(claimName)} is a hostPath volume with no node affinity, so the pod finds another folder on each of its ${nodes.size} nodes.`,
    remedy: `Give PersistentVolume ${clip(volume.name)} a nodeAffinity for the node that has the data.`,
    ...inClaims(subject, [claimName]),
  };
}

export function unreadableAnnotation({ volumes }: Subject): Finding | undefined {
  const names = volumes.flatMap(({ volume }) => (volume?.annotation === 'unreadable' ? volume.name : []));
  const [name] = names.sort();
  if (name === undefined) return undefined;
  return {
    id: 'local-volume/bad-annotation',
    text: `volume.alpha.kubernetes.io/node-affinity on ${named('PersistentVolume', names, 1)} is not a valid node affinity.`,
    remedy: 'Move it to spec.nodeAffinity.',
    ...inObject(VOLUMES, { name }, ['metadata', 'annotations']),
  };
}

export function checkBindingNode({ backings, node, view: { nodes } }: Binding<Settings>): Finding | undefined {
  const local = findLocalClaims(backings, nodes).find((each) => !each.nodes.has(node.bit));
  return (
    local && {
      id: 'local-volume/wrong-node',
      text: `the local volume of claim ${clip(local.claimName)} is on ${describeLocation(local, nodes)}, not on ${node.name}.`,
      remedy: "Recreate the pod so that it is pinned, or bind it to the volume's node.",
      field: ['spec', 'nodeName'],
      restsOn: [NODES],
    }
  );
}
