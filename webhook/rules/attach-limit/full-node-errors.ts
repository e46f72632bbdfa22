// The error text with which each driver says that a node is full. The gRPC code is unreliable: half of the drivers do
// not use ResourceExhausted, and GCE uses it for quotas and rate limits. OCI is left out, since it has the same error
// for an account's limits.
//
// Sources: aws-ebs-csi-driver 429e202e and a report on the in-tree plugin, an old public test for GCE,
// azuredisk-csi-driver d983d613, rackerlabs/spot#210 for Cinder, vsphere-csi-driver#468 and #847, hetznercloud/csi-driver
// 53ead0b2, csi-digitalocean 0711283d, linode-blockstorage-csi-driver def6be4f and csi-driver-host-path 1f2b2e64.
import { AZURE_DISK, CINDER, EBS, GCE_PD, instanceTypeLabel } from '../../kube/index.js';
import { VOLUMES, type Attachment, type View } from '../../view/index.js';
import { mostFor } from './catalog/index.js';

export interface Refusal {
  /** The number of volumes that the error says the node takes. */
  stated?: number;
  /** Set if the limit applies only to this disk type. */
  diskType?: string;
}

const EBS_IS_FULL =
  /\bAttachmentLimitExceeded\b|Attachment limit exceeded for volume|Too many EBS volumes attached|there are no names available/;

/** A number in `withBoot` includes the node's boot disk, and one in `limit` does not. */
const NODE_IS_FULL = new Map([
  [EBS, EBS_IS_FULL],
  ['ebs.csi.eks.amazonaws.com', EBS_IS_FULL],
  [
    GCE_PD,
    /Maximum (?<diskType>[\w-]{1,40}) disks count should be less than or equal to|Exceeded limit 'maximum_persistent_disks'(?:.*?Limit: (?<withBoot>\d{1,6}))?/,
  ],
  [AZURE_DISK, /attached to a VM of this size is(?: (?<limit>\d{1,6}))?|could not find enough disk luns/],
  [CINDER, /maximum allowed number of disk devices \((?<withBoot>\d{1,6})\) to attach to a single instance/],
  ['csi.vsphere.vmware.com', /Failed to attach disk because missing SCSI controller/],
  ['csi.hetzner.cloud', /max number of attachments per server reached/],
  [
    'dobs.csi.digitalocean.com',
    /cannot attach more (?:volumes to the|than (?<limit>\d{1,6}) volumes to a single) Droplet/,
  ],
  ['linodebs.csi.linode.com', /max number of volumes (?:\((?<limit>\d{1,6})\) )?already attached to instance/],
  ['hostpath.csi.k8s.io', /Cannot attach any more volumes to this node/],
]);

/** Azure's driver drops a disk that does not fit from its batch, then cannot find it. This has other causes too. */
const DROPPED_FROM_BATCH = /could not find disk\(.*\) in current disk list\(len: (\d+)\)/;

/** Undefined unless the attachment's error is about a limit of its node. */
export function refusalOf(attachment: Attachment, view: View): Refusal | undefined {
  const { driver, nodeName, volumeName = '', attachError } = attachment;
  if (!attachError) return undefined;
  const pattern = NODE_IS_FULL.get(driver);
  // EC2 may use the same code for a shared volume that has too many instances.
  if (pattern === EBS_IS_FULL && view.get(VOLUMES, volumeName)?.accessModes.includes('ReadWriteMany')) return undefined;
  const match = pattern?.exec(attachError.message);
  if (match) {
    const { limit, withBoot, diskType } = match.groups ?? {};
    return { stated: limit ? Number(limit) : withBoot ? Number(withBoot) - 1 : undefined, diskType };
  }
  const attached = driver === AZURE_DISK ? DROPPED_FROM_BATCH.exec(attachError.message)?.[1] : undefined;
  const type = instanceTypeLabel(view.nodes.get(nodeName)?.labels ?? {})?.value ?? '';
  return attached !== undefined && Number(attached) >= (mostFor(driver, type) ?? Infinity) ? {} : undefined;
}

/** Whether the error says that the node takes no further volume of this driver, of any type. */
export function hasNodeFullError(attachment: Attachment, view: View): boolean {
  const refusal = refusalOf(attachment, view);
  return refusal !== undefined && refusal.diskType === undefined;
}
