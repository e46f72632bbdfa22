// The errors that people meet most, each with its cause and its remedy.
//
// Their wording is from the kubelet, external-attacher e6106024, external-provisioner 0688604f, external-resizer
// beef24d8, mount-utils a624135, util-linux, nfs-utils, e2fsprogs, Longhorn's knowledge base 1238e0bb, the EBS 429e202e,
// GCE b560165c and Azure d983d613 disk drivers, local-path-provisioner 9fa2a62e, OpenEBS 2f165df and ceph-csi 21ac61e5.
import { exactQuantity } from '../../kube/index.js';
import type { Attachment, Claim, StorageClass, View, Volume } from '../../view/index.js';
import { change, CHANGE, fill, kubectlName, look, LOOK, stepsOf, type Step } from '../advice/commands.js';
import { clip, describeObject, NEVER, NO_RISK, operatorOf, quoteMessage, REPLACES_CLAIM } from '../kit.js';
import type { Context, Finding } from '../kit.js';

export type Stage = 'provision' | 'attach' | 'mount' | 'detach' | 'resize';

/** Where the error happened. */
export interface Site extends Partial<Context<object>> {
  view: View;
  driver?: string;
  nodeName?: string;
  claim?: Claim;
  volume?: Volume;
  storageClass?: StorageClass;
  attachment?: Attachment;
}

export interface Meaning extends Pick<Finding, 'certainty' | 'clears' | 'risk'> {
  /** A clause that follows "because". */
  cause: string;
  steps: Step[];
}

interface KnownError {
  stages: Stage[];
  pattern: RegExp;
  meaning(site: Site, groups: Partial<Record<string, string>>): Meaning;
}

const EVERY_STAGE: Stage[] = ['provision', 'attach', 'mount', 'detach', 'resize'];
const ONCE_FIXED = 'No. Once that is fixed, Kubernetes tries again within a few minutes.';
const DO_NOT_FORMAT = 'Never format a disk that has data. Take a snapshot before you repair its file system.';

const driverOf = ({ driver }: Site): string => clip(driver ?? 'the driver');
const nodeOf = ({ nodeName }: Site): string => (nodeName === undefined ? 'its node' : `node ${clip(nodeName)}`);

export function aboutClaim(text: string, { claim }: Site): Step {
  return claim ? look(text, LOOK.claim, { namespace: claim.namespace, claim: claim.name }) : { text };
}

function aboutVolume(text: string, { volume }: Site): Step {
  return volume ? look(text, LOOK.volume, { volume: volume.name }) : { text };
}

function editVolume(text: string, { volume }: Site): Step {
  return volume ? change(text, fill(CHANGE.editVolume, { volume: volume.name })) : { text };
}

export function findNodePlugin(text: string, { nodeName }: Site): Step {
  return nodeName === undefined ? look(text, LOOK.drivers, {}) : look(text, LOOK.nodePlugins, { node: nodeName });
}

function needsNewClaim(cause: string, text: string, site: Site): Meaning {
  return { cause, steps: [aboutClaim(text, site)], clears: NEVER, risk: REPLACES_CLAIM };
}

/** The first that matches counts. Azure reports a refused permission as a missing disk, so permissions come first. */
export const KNOWN_ERRORS: readonly KnownError[] = [
  {
    stages: EVERY_STAGE,
    pattern:
      /(?:failed to find the secret|error getting secret) (?<name>\S+) in (?:the )?namespace (?<namespace>[\w-]+).*not found|failed to load secret "(?<inNamespace>[\w-]+)\/(?<named>[^"]+)".*not found/,
    meaning(site, groups) {
      const [namespace, name] = [groups.namespace ?? groups.inNamespace ?? '', groups.name ?? groups.named ?? ''];
      const text = `Create Secret ${clip(name)} in the namespace ${clip(namespace)}, with the keys that ${driverOf(site)} documents. These exist there:`;
      return {
        cause: `Secret ${clip(`${namespace}/${name}`)} does not exist`,
        steps: [look(text, LOOK.secrets, { namespace })],
        risk: NO_RISK,
      };
    },
  },
  {
    stages: ['provision', 'attach', 'detach', 'resize'],
    pattern:
      /UnauthorizedOperation|sts:AssumeRoleWithWebIdentity|no EC2 IMDS role found|NoCredentialProviders|AuthorizationFailed/,
    meaning: (site) => ({
      cause: "the driver's cloud identity is missing, or lacks a permission",
      steps: [
        look(
          `Give the controller of ${driverOf(site)} the role and the policy that its docs list, and then restart it. Its pods are among these:`,
          LOOK.controllers,
          { sidecar: 'provisioner' },
        ),
      ],
    }),
  },
  {
    stages: ['mount'],
    pattern:
      /dial unix \S+ connect: (connection refused|no such file or directory)|not found in the list of registered CSI drivers/,
    meaning: (site) => ({
      cause: `the node plugin of ${driverOf(site)} is not running on ${nodeOf(site)}`,
      steps: stepsOf(
        findNodePlugin(
          "Find the plugin's pod. If it is crashing, its log says why. If there is none, its DaemonSet does not cover that node.",
          site,
        ),
        site.nodeName !== undefined &&
          site.driver !== undefined &&
          change(
            'Restart the plugin. If this deletes no pod, its folder has another name: delete the pod that the first step shows.',
            fill(CHANGE.restartNodePlugin, { node: site.nodeName, folder: `plugins/${site.driver}\\(/\\|,\\|$\\)` }),
          ),
      ),
      clears: 'Only if the plugin starts again.',
      risk: 'Mounted disks keep working while a node plugin restarts. A FUSE mount ends with its plugin.',
    }),
  },
  {
    stages: ['mount'],
    pattern:
      /might\s+need a \/sbin\/mount\.<type> helper|mount program didn't pass remote address|unknown filesystem type/,
    meaning: (site) => ({
      cause: `${nodeOf(site)} lacks the helper program or the kernel module for that file system`,
      steps: [
        aboutVolume('Install it on every node, such as nfs-common or nfs-utils for NFS, or cifs-utils for SMB.', site),
      ],
      risk: NO_RISK,
    }),
  },
  {
    stages: ['mount'],
    pattern: /an incorrect mount option was specified|Unknown parameter '/,
    meaning: (site) => ({
      cause: 'a mount option is wrong',
      steps: [
        editVolume(
          'Correct mountOptions in the PersistentVolume. Correct them in its StorageClass too, for the volumes to come.',
          site,
        ),
      ],
      risk: NO_RISK,
    }),
  },
  {
    stages: ['mount'],
    pattern: /wrong fs type, bad option, bad superblock|, it already contains /,
    meaning: (site) => ({
      cause: 'its fsType or a mount option does not fit the file system on the disk, or that file system is damaged',
      steps: [
        aboutVolume(
          `Compare the volume's fsType with what \`blkid\` says of the disk on ${nodeOf(site)}. \`dmesg\` there names a bad option.`,
          site,
        ),
        {
          text: 'You can edit mountOptions in the PersistentVolume. For another fsType, set its reclaim policy to Retain, and create it and its claim again.',
        },
      ],
      risk: DO_NOT_FORMAT,
    }),
  },
  {
    stages: ['mount'],
    pattern: /'fsck' found errors on device/,
    meaning: (site) => ({
      cause: 'its file system is damaged',
      steps: [
        aboutVolume(
          `Take a snapshot of the disk. Then run fsck by hand on ${nodeOf(site)}, or restore a backup.`,
          site,
        ),
      ],
      risk: DO_NOT_FORMAT,
    }),
  },
  {
    stages: ['mount'],
    pattern: /already mounted or mount point busy|is apparently in use by the system/,
    meaning: (site) => ({
      cause: `${site.driver === 'driver.longhorn.io' ? 'multipathd' : 'another program, such as multipathd or LVM,'} on ${nodeOf(site)} holds the device`,
      steps: [
        aboutVolume(
          `On ${nodeOf(site)}, run \`lsblk\`: an entry of the type mpath or lvm under the device is what holds it.`,
          site,
        ),
        {
          text: 'For multipathd, put the device on the blacklist in /etc/multipath.conf, on every node, and restart multipathd.',
        },
      ],
      certainty: 'likely',
      risk: 'A blacklist that also matches disks which need multipath takes their other paths away.',
    }),
  },
  {
    stages: ['mount'],
    pattern: /special device \S+ does not exist/,
    meaning: (site) => ({
      cause: `the device or the folder that holds its data is missing on ${nodeOf(site)}`,
      steps: [
        aboutVolume(
          `Check on ${nodeOf(site)} that the disk is attached. If the node or its disk was replaced, restore a backup.`,
          site,
        ),
      ],
      risk: 'A claim that is only created again gets an empty volume.',
    }),
  },
  {
    stages: ['mount'],
    pattern: /^path "[^"]*" does not exist|hostPath type check failed/,
    meaning: (site) => ({
      cause: `the kubelet of ${nodeOf(site)} does not see that path`,
      steps: [
        aboutVolume(`Check on ${nodeOf(site)} that the disk is there, and is mounted at the volume's path.`, site),
        {
          text: 'If the path exists, the kubelet runs in a container, as on Talos and RKE. Give it that path as an extra mount.',
        },
      ],
      risk: 'If you only create the folder, the app starts with no data, on the root disk.',
    }),
  },
  {
    stages: ['mount'],
    pattern:
      /mount\.nfs4?: (?:(?<isDenied>access denied by server)|Connection (?:timed out|refused)|Failed to resolve server)/,
    meaning: (site, { isDenied }) => ({
      cause: isDenied
        ? `the NFS server does not export that path to ${nodeOf(site)}`
        : `${nodeOf(site)} cannot reach the NFS server`,
      steps: [
        aboutVolume(
          isDenied
            ? "Check the volume's path, and that the export allows the node's address."
            : "Check the server's name, that it is running, and that the node may reach its port 2049.",
          site,
        ),
      ],
      risk: NO_RISK,
    }),
  },
  {
    stages: ['attach'],
    pattern:
      /InvalidVolume\.ZoneMismatch|because it is not in (?:the same )?zone|must be in the same (?:zone|location)|not in the same availability_zone/,
    meaning: (site) => ({
      cause: `the disk is in another zone than ${nodeOf(site)}`,
      steps: [
        editVolume(
          "Add a nodeAffinity for the disk's zone to the PersistentVolume. If it has a wrong one, which is immutable, give the pod a nodeSelector for that zone.",
          site,
        ),
        { text: 'Delete the pod, or create it again if it has no controller, so that it is placed afresh.' },
      ],
      clears: NEVER,
      risk: NO_RISK,
    }),
  },
  {
    stages: ['attach'],
    pattern:
      /InvalidVolume\.NotFound|Could not find disk \S+: .*(?:404|notFound)|Volume not found, failed with error.*(?:404|ResourceNotFound)/s,
    meaning: (site) => ({
      cause: "the cloud has no disk of that ID in the driver's account and region",
      steps: [
        aboutVolume(
          'Look for that disk in the cloud. If it was deleted, restore a snapshot or a backup into a new claim.',
          site,
        ),
      ],
      clears: NEVER,
      risk: 'A claim that is only created again gets an empty volume.',
    }),
  },
  {
    stages: ['provision', 'attach'],
    pattern: /InvalidKMSKey\.|CustomerKeyHasBeenRevoked/,
    meaning: (site) => ({
      cause: 'its encryption key is disabled or missing, or the driver may not use it',
      steps: [
        aboutClaim(
          "Check the key in the class's kmsKeyId: it has to be enabled, and its policy has to allow the driver's role.",
          site,
        ),
      ],
      risk: 'If a key is deleted, the data of every volume that it encrypts is lost.',
    }),
  },
  {
    stages: ['provision'],
    pattern: /configuration error, no node was specified/,
    meaning: (site) =>
      needsNewClaim(
        `it makes volumes on one node, and StorageClass ${clip(site.storageClass?.name ?? '')} binds before any node is chosen`,
        'Create the class again with volumeBindingMode: WaitForFirstConsumer, since that field is immutable. Then create the claim again.',
        site,
      ),
  },
  {
    stages: ['provision'],
    pattern: /no topology key found|no available topology found/,
    meaning: (site) => ({
      cause: `its node plugin has not registered on ${site.nodeName === undefined ? 'any node' : nodeOf(site)}`,
      steps: [findNodePlugin("Check that the driver's DaemonSet runs there, and read the log of its registrar.", site)],
      clears: 'Only if the plugin is still starting.',
    }),
  },
  {
    stages: ['provision'],
    pattern: /(?<isUnsupported>does not support VolumeAttributesClass)|volumeattributesclasses\S* "[^"]*" not found/,
    meaning: (site, { isUnsupported }) =>
      isUnsupported
        ? needsNewClaim(
            'the claim names a VolumeAttributesClass, and the driver supports none',
            'Create the claim again without volumeAttributesClassName.',
            site,
          )
        : {
            cause: "the claim's VolumeAttributesClass does not exist",
            steps: [aboutClaim('Create that class, or create the claim again without it.', site)],
          },
  },
  {
    stages: ['provision'],
    pattern: /DataSource Type (?<kind>\w+) by Name (?<name>\S+): (?:(?<isAbsent>.*not found)|.*is not Ready)/,
    meaning: (site, { kind = '', name = '', isAbsent }) => ({
      cause: `${kind} ${clip(name)}, which it is to be filled from, ${isAbsent ? 'does not exist' : 'is not ready'}`,
      steps: [
        isAbsent
          ? aboutClaim(
              `Create that ${kind} in the claim's namespace. Or create the claim again with another source, since that field is immutable.`,
              site,
            )
          : look("Check that the snapshot controller and the driver's snapshotter are running.", LOOK.controllers, {
              sidecar: 'snapshot',
            }),
      ],
      clears: `Only when the ${kind} is ready.`,
    }),
  },
  {
    stages: ['provision'],
    pattern: /code = OutOfRange/,
    meaning: (site) =>
      needsNewClaim(
        'the driver makes no volume of that size',
        'Create the claim again with a size that the driver supports.',
        site,
      ),
  },
  {
    stages: ['provision', 'resize'],
    pattern: /VolumeLimitExceeded|QUOTA_EXCEEDED|Quota '\w+' exceeded/,
    meaning: (site) => ({
      cause: "the cloud account's quota for disks is used up",
      steps: [
        aboutClaim(
          'Ask the cloud for a larger quota. Or delete disks that nothing needs: `stowage report` lists idle volumes.',
          site,
        ),
      ],
    }),
  },
  {
    stages: ['provision'],
    pattern: /code = ResourceExhausted.*(?:capacity|space)/i,
    meaning: (site) => ({
      cause: 'its storage has too little room left',
      steps: [
        aboutClaim(
          'Add storage, or create the claim again with a smaller size. `stowage report` lists idle volumes.',
          site,
        ),
      ],
      clears: 'Only if room comes free.',
    }),
  },
  {
    stages: ['provision', 'mount'],
    pattern: /an operation with the given Volume ID \S+ already exists/i,
    meaning: (site) => ({
      cause: `an earlier request still hangs in ${site.driver?.includes('ceph') ? 'Ceph' : 'the storage system'}`,
      steps: [
        look(
          site.driver?.includes('ceph')
            ? 'Check `ceph health detail`: a pool whose size is above its number of OSDs never answers. Check too that the driver reaches the monitors. Then restart its pod.'
            : "Check that the storage system is healthy, and that the driver reaches it. Then restart the driver's pod.",
          LOOK.controllers,
          { sidecar: site.volume ? 'registrar' : 'provisioner' },
        ),
      ],
      certainty: 'likely',
      clears: 'Only if that request ends.',
    }),
  },
  {
    stages: ['resize'],
    pattern: /VolumeModificationRateExceeded|in OPTIMIZING state/,
    meaning: (site) => ({
      cause: 'EBS limits how often a volume is changed, and this one was changed recently',
      steps: [
        aboutClaim('Wait: the resizer keeps trying. If the volume is nearly full, free some room meanwhile.', site),
      ],
      clears: 'Yes, once EBS allows the next change, which can take hours.',
    }),
  },
  {
    stages: ['resize'],
    pattern: /only supports offline expansion/,
    meaning: (site) => ({
      cause: 'its driver grows only a volume that is not in use',
      steps: [
        aboutClaim(
          'Stop the pods that use the claim, wait for its condition FileSystemResizePending, and start them again.',
          site,
        ),
      ],
      clears: 'Only when no pod uses the claim.',
      risk: 'The app is down while its pods are stopped.',
    }),
  },
];

/** The driver has said that it will never give that size, and Kubernetes has all but stopped asking. */
export function refusedSize(site: Site & { claim: Claim }): Meaning {
  const { namespace, name, progress } = site.claim;
  const operator = operatorOf(site.claim, { ...site, namespace, config: {} });
  const text = `Ask for a size that the driver supports, here and in the manifest. It has to be above ${exactQuantity(progress?.grantedBytes ?? 0)}, and lowering a request needs Kubernetes 1.32.`;
  return {
    cause: 'the driver refuses that size',
    steps: stepsOf(
      operator &&
        change(
          `${describeObject(operator)} manages the claim, so change the size there first.`,
          fill(CHANGE.editOwner, { namespace, owner: kubectlName(operator) }),
        ),
      change(text, fill(CHANGE.editClaim, { namespace, claim: name })),
    ),
    clears: NEVER,
  };
}

const SIDECARS = { provision: 'provisioner', attach: 'attacher', detach: 'attacher', resize: 'resizer' };

/** For an error that is not in the table. */
function stepsToInvestigate(stage: Stage, site: Site): Step[] {
  const { attachment, driver } = site;
  const unknown = 'Stowage does not know this error.';
  if (stage === 'mount') {
    return driver === undefined
      ? [aboutVolume(`${unknown} Check the volume's source, and read the kubelet's log on ${nodeOf(site)}.`, site)]
      : [
          findNodePlugin(
            `${unknown} Read the log of the node plugin of ${driverOf(site)}, which is among these pods:`,
            site,
          ),
        ];
  }
  const whole = `${unknown} Read the whole of it.`;
  return [
    attachment ? look(whole, LOOK.attachment, { attachment: attachment.name }) : aboutClaim(whole, site),
    look(`Read the log of the controller of ${driverOf(site)}, which is among these pods:`, LOOK.controllers, {
      sidecar: SIDECARS[stage],
    }),
  ];
}

/** The text and the advice of a finding about a driver's error. `what` says what failed. */
export function explainError(
  stage: Stage,
  what: string,
  error: string | undefined,
  site: Site,
  otherwise?: Meaning,
): Pick<Finding, 'text' | 'remedy' | 'steps' | 'error' | 'certainty' | 'clears' | 'risk'> {
  const known = KNOWN_ERRORS.find(({ stages, pattern }) => stages.includes(stage) && pattern.test(error ?? ''));
  const meaning = known?.meaning(site, known.pattern.exec(error ?? '')?.groups ?? {}) ?? otherwise;
  const { cause, steps = stepsToInvestigate(stage, site), ...rest } = meaning ?? {};
  const because = cause === undefined ? '' : `, ${meaning?.certainty === 'likely' ? 'probably ' : ''}because ${cause}`;
  return {
    text: `${what}${because}${error === undefined ? '' : `: ${quoteMessage(error)}`}.`,
    error,
    remedy: steps
      .at(meaning ? 0 : -1)
      ?.text.replace(/(, which is|\. Its pods are) among these.*|\. These exist.*/, '.'),
    steps,
    ...(meaning && { clears: ONCE_FIXED }),
    ...rest,
  };
}
