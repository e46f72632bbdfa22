// What drivers write into a VolumeAttachment's attachError. full-node-errors.ts names the sources.
import { CINDER, EBS } from './objects.js';

const [GCE, AZURE] = ['pd.csi.storage.gke.io', 'disk.csi.azure.com'];
const grpc = (code, text) => `rpc error: code = ${code} desc = ${text}`;

export const EBS_IS_FULL = grpc(
  'ResourceExhausted',
  'Attachment limit exceeded for volume "vol-0a" on node "i-0b": AttachmentLimitExceeded',
);
export const EBS_IS_THROTTLED = grpc(
  'Internal',
  'Could not attach volume "vol-0a" to node "i-0b": api error RequestLimitExceeded: Request limit exceeded.',
);

/** Each with the limit that it states, if any. */
export const FULL_NODE = [
  [EBS, EBS_IS_FULL],
  [EBS, grpc('Internal', 'Could not attach volume "vol-0a" to node "i-0b": api error AttachmentLimitExceeded')],
  [EBS, 'Too many EBS volumes attached to node a.'],
  [EBS, grpc('Internal', 'could not get a free device name to assign to node i-0b: there are no names available')],
  [
    GCE,
    grpc(
      'Internal',
      "Failed to Attach: (LIMIT_EXCEEDED): Exceeded limit 'maximum_persistent_disks' on resource 'a'. Limit: 16.0",
    ),
    15,
  ],
  [AZURE, grpc('Internal', 'The maximum number of data disks allowed to be attached to a VM of this size is 4.'), 4],
  [AZURE, grpc('Internal', 'could not find enough disk luns(current: 0) for diskMap')],
  [
    CINDER,
    grpc(
      'Internal',
      'The maximum allowed number of disk devices (16) to attach to a single instance has been exceeded.',
    ),
    15,
  ],
  [
    'csi.vsphere.vmware.com',
    grpc('Internal', 'failed to attach disk: Failed to attach disk because missing SCSI controller'),
  ],
  [
    'csi.hetzner.cloud',
    grpc('ResourceExhausted', 'failed to publish volume: max number of attachments per server reached'),
  ],
  ['dobs.csi.digitalocean.com', grpc('ResourceExhausted', 'cannot attach more volumes to the Droplet')],
  ['dobs.csi.digitalocean.com', grpc('ResourceExhausted', 'cannot attach more than 7 volumes to a single Droplet'), 7],
  ['linodebs.csi.linode.com', grpc('ResourceExhausted', 'max number of volumes (8) already attached to instance'), 8],
  ['linodebs.csi.linode.com', grpc('ResourceExhausted', 'max number of volumes already attached to instance')],
  ['hostpath.csi.k8s.io', grpc('ResourceExhausted', "Cannot attach any more volumes to this node ('a')")],
];

export const LOOK_ALIKES = [
  ...[
    'QUOTA_EXCEEDED',
    'REGION_QUOTA_EXCEEDED',
    'RATE_LIMIT_EXCEEDED',
    'RESOURCE_OPERATION_RATE_EXCEEDED',
    'googleapi: Error 429',
  ].map((code) => [GCE, grpc('ResourceExhausted', `Failed to Attach: (${code})`)]),
  // The node still takes disks of other types.
  [
    GCE,
    grpc(
      'InvalidArgument',
      '(UNSUPPORTED_OPERATION): Maximum hyperdisk-balanced disks count should be less than or equal to [16], Requested : [17]',
    ),
  ],
  [EBS, EBS_IS_THROTTLED],
  ...['VolumeLimitExceeded', 'MaxIOPSLimitExceeded', 'SnapshotLimitExceeded'].map((code) => [
    EBS,
    grpc('Internal', `api error ${code}`),
  ]),
  [EBS, grpc('DeadlineExceeded', 'context deadline exceeded')],
  [EBS, grpc('Internal', 'attachment of disk "vol-0a" failed, expected device to be attached but was attaching')],
  [EBS, 'Multi-Attach error for volume "pv-a"'],
  ['dobs.csi.digitalocean.com', grpc('ResourceExhausted', 'volume limit has been reached. Please contact support')],
  [CINDER, grpc('ResourceExhausted', 'exceeded quota')],
  [CINDER, grpc('Internal', 'Volume "a" failed to be attached within the allotted time')],
  ['hostpath.csi.k8s.io', grpc('ResourceExhausted', 'requested capacity 9 exceeds remaining capacity')],
  ...['cannot find Lun for disk a', 'OperationPreempted', 'OperationNotAllowed', 'TooManyRequests'].map((text) => [
    AZURE,
    grpc('Internal', text),
  ]),
  ['csi.hetzner.cloud', grpc('Unavailable', 'failed to publish volume: server is locked')],
  [
    'blockvolume.csi.oraclecloud.com',
    grpc('Internal', 'failed iscsi volume attachment for volume. Error Code: LimitExceeded'),
  ],
  ['other.example.com', EBS_IS_FULL],
];
