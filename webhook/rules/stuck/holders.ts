import { isMultiNode } from '../../kube/index.js';
import { byName } from '../../util.js';
import { attachedVolumeOf, ATTACHMENTS, type Attachment, type Backing, type View } from '../../view/index.js';

export function attachmentsOf({ volume }: Backing, view: View): Attachment[] {
  return volume ? [...view.where(ATTACHMENTS, attachedVolumeOf, volume.name)].sort(byName) : [];
}

export function attachmentOn(nodeName: string, backing: Backing, view: View): Attachment | undefined {
  return attachmentsOf(backing, view).find((each) => each.nodeName === nodeName);
}

/** The attachments that keep the volume from this node. */
export function attachedElsewhere(backing: Backing, nodeName: string, view: View): Attachment[] {
  if (attachmentOn(nodeName, backing, view)?.isAttached || isMultiNode(backing.volume)) return [];
  return attachmentsOf(backing, view).filter((each) => each.nodeName !== nodeName);
}
