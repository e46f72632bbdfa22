// The diagnosis of a pod whose node will not attach its volume.
import { controllerOf, CORDONED, EBS } from '../../kube/index.js';
import { ATTACHMENTS, PODS, type Attachment, type View } from '../../view/index.js';
import { change, CHANGE, fill, holdersTemplate, look, LOOK, stepsOf } from '../advice/commands.js';
import { age, clip, count, inObject, stepToReplacePod, type StoredSubject } from '../kit.js';
import type { Finding, Settings } from './declarations.js';
import { assessFit } from './fit.js';
import { refusalOf } from './full-node-errors.js';
import { isTiedToNode, remedyForFull } from './headroom.js';
import { countAttached } from './measurements.js';
import { replacementOf, sharesVolumeOnNode } from './refused-pods.js';

type Stuck = StoredSubject<Settings>;

/** On most EC2 types, network interfaces take the same slots as volumes, and an attach past the limit only hangs. */
const HANGING_ATTACH = /expected device to be attached but was attaching|stuck in attaching state/;
/** How many slots interfaces that came after the driver had counted may have taken. */
const SLOTS_IN_DOUBT = 3;

/** The error may be older than the node's present count. */
export function attachRefused(subject: Stuck): Finding | undefined {
  const { pod, volumes, view } = subject;
  const { nodeName = '' } = pod.spec;
  const byVolume = new Map(volumes.map(({ volume, claimName }) => [volume?.name, claimName]));
  for (const attachment of view.where(ATTACHMENTS, 'node', nodeName)) {
    const claimName = attachment.volumeName && byVolume.get(attachment.volumeName);
    if (!claimName) continue;
    const refusal = refusalOf(attachment, view);
    const text = refusal
      ? describeRefusal(attachment, claimName, refusal.diskType, view)
      : describeHang(attachment, claimName, view);
    if (text === undefined) continue;
    const {
      remedy,
      steps = [look(remedy, LOOK.podsOnNode, { node: nodeName })],
      ...rest
    } = adviceFor(subject, nodeName);
    const reserve = {
      text: "To keep that from happening again, reserve slots for the interfaces with the driver's flag --reserved-volume-attachments.",
    };
    return {
      id: 'attach-limit/attach-refused',
      text,
      error: attachment.attachError?.message,
      remedy,
      steps: stepsOf(...steps, !refusal && reserve),
      certainty: refusal ? 'known' : 'likely',
      ...(!refusal && { clears: 'Only if that node gets a free slot.' }),
      ...rest,
      ...inObject(ATTACHMENTS, attachment, ['status', 'attachError']),
      evidence: { claims: [claimName], node: nodeName, attachment: attachment.name },
    };
  }
  return undefined;
}

function describeRefusal(attachment: Attachment, claimName: string, diskType: string | undefined, view: View): string {
  const { nodeName, driver, attachError: { at } = {} } = attachment;
  const cause = diskType ? `had all the ${diskType} disks that it takes` : 'was full';
  const attached = count(countAttached(view, nodeName, driver), `${driver} volume`);
  return `node ${clip(nodeName)} ${cause} at the last try to attach claim ${clip(claimName)}${at ? `, ${age(at, view.now())} ago` : ''}. It has ${attached} attached.`;
}

function describeHang(
  { nodeName, driver, attachError }: Attachment,
  claimName: string,
  view: View,
): string | undefined {
  if (driver !== EBS || !HANGING_ATTACH.test(attachError?.message ?? '')) return undefined;
  const advertised = view.nodes.get(nodeName)?.drivers.find((each) => each.driver === driver)?.count ?? Infinity;
  const attached = countAttached(view, nodeName, driver);
  if (attached < Math.max(advertised - SLOTS_IN_DOUBT, advertised / 2)) return undefined;
  return `node ${clip(nodeName)} is probably full: the attach of claim ${clip(claimName)} hangs with ${attached} volumes attached of the ${advertised} that it advertises, and its network interfaces share those slots.`;
}

function adviceFor(subject: Stuck, node: string): { remedy: string } & Pick<Finding, 'steps' | 'clears'> {
  const { pod, volumes, namespace, view } = subject;
  const { nodes, pools } = assessFit(replacementOf(subject))?.possible ?? {};
  const others = nodes?.without(view.nodes.named(node));
  const clears = 'Only if that node gets a free slot.';
  if (isTiedToNode(subject)) return { remedy: remedyForFull(subject), clears };
  if (sharesVolumeOnNode(subject) || (others?.isEmpty && pools?.length === 0)) {
    const isAlone = view.where(PODS, 'node', node).size <= 1;
    return {
      remedy: `No other node can take the pod and its volumes. ${isAlone ? 'Add a node that takes more, or use fewer volumes.' : 'Free a slot by moving another pod off the node, or add a node.'}`,
    };
  }
  if (!controllerOf(pod))
    return {
      remedy:
        'The pod has no controller. Save its manifest, cordon the node, create the pod again, and uncordon the node.',
      clears,
    };
  const isOpen = !view.nodes.get(node)?.taints.some(({ key }) => key === CORDONED);
  const claims = volumes.flatMap(({ claim, entry }) => (claim && !entry.ephemeral ? claim : []));
  const uncordon = 'Uncordon the node once the replacement has another.';
  const steps = stepsOf(
    isOpen &&
      change(`Cordon node ${clip(node)}, so that the replacement cannot go there.`, fill(CHANGE.cordon, { node })),
    stepToReplacePod('so that its replacement goes to another node', subject),
    isOpen &&
      (claims.length > 0
        ? change(
            uncordon,
            fill(CHANGE.awaitHolder, { namespace, holders: holdersTemplate(claims) }),
            fill(CHANGE.uncordon, { node }),
          )
        : change(uncordon, fill(CHANGE.uncordon, { node }))),
  );
  return { remedy: 'Cordon the node, delete the pod, and uncordon the node once the replacement has another.', steps };
}
