// Claims that their class's driver will not, or cannot, provision.
import { spend } from '../../budget.js';
import { AZURE_DISK, EBS, formatBytes, GCE_PD, isMultiNodeMode } from '../../kube/index.js';
import { CAPACITIES, CLASS_MAX_SHARES, CSI_DRIVERS, SETTLE_MS, VOLUMES } from '../../view/index.js';
import type { Capacity, Claim, StorageClass, View, Volume } from '../../view/index.js';
import { clip, describeClaim } from '../kit.js';
import type { Finding } from './declarations.js';
import { hasVolume, type Requests } from './requests.js';

/** The multi-node access that a disk driver supports. None supports a file system that several nodes write to. */
interface Sharing {
  block?: boolean;
  readOnly?: boolean;
  /** It refuses a claim unless it supports all of the claim's access modes. */
  needsEveryMode?: boolean;
}

/**
 * From each driver's CreateVolume, at the file and commit beside it. Cinder, Vultr and EKS Auto Mode are left out,
 * because their source does not show that they refuse such a claim.
 */
const DISK_DRIVERS = new Map<string, Sharing>([
  [EBS, { block: true, needsEveryMode: true }], // pkg/driver/controller.go, 429e202e
  [GCE_PD, { block: true, readOnly: true }], // pkg/gce-pd-csi-driver/utils.go, b560165c
  [AZURE_DISK, { block: true, needsEveryMode: true }], // pkg/azureutils/azure_disk_utils.go, d983d613
  ['rbd.csi.ceph.com', { block: true, readOnly: true }], // internal/rbd/controllerserver.go, 52fcb7b0
  ['csi.hetzner.cloud', {}], // internal/driver/helper.go, 53ead0b2
  ['dobs.csi.digitalocean.com', {}], // driver/controller.go, 0711283d
  ['linodebs.csi.linode.com', {}], // internal/driver/controllerserver_helper.go, def6be4f
  ['csi.scaleway.com', {}], // pkg/driver/helpers.go, e2edd7ab
  ['topolvm.io', {}], // internal/driver/controller.go, 83e3dcee
  ['local.csi.openebs.io', {}], // pkg/driver/controller.go, f3276f4c
]);

export function checkAccessMode(requests: Requests): Finding | undefined {
  for (const request of requests.claims) {
    const { claim, storageClass } = request;
    const driver = storageClass?.driver ?? storageClass?.provisioner ?? '';
    if (
      storageClass &&
      isNodeLocal(storageClass, requests.view) &&
      claim.accessModes.some(isMultiNodeMode) &&
      !hasVolume(request, requests)
    ) {
      return {
        id: 'claim/access-mode',
        text: `${describeClaim(request)} asks for ${claim.accessModes.find(isMultiNodeMode) ?? ''}, which ${clip(driver)} does not provision${unlessShared(storageClass)}.`,
        remedy: 'Use the class of a shared file system, or ReadWriteOnce if its pods are on one node.',
        ...requests.locate([claim.name], 'accessModes'),
      };
    }
    const isUnshared = storageClass !== undefined && lacksMaxShares(claim, storageClass);
    const mode = isUnshared ? claim.accessModes.find(isMultiNodeMode) : refusedMode(claim, driver);
    if (mode === undefined || hasVolume(request, requests)) continue;
    const when = isUnshared ? ' without maxShares in the class' : claim.isBlock ? '' : ' for a file system';
    return {
      id: 'claim/access-mode',
      text: `${describeClaim(request)} asks for ${mode}, which ${clip(driver)} does not provision${when}.`,
      remedy: `Use ${isUnshared ? 'a class with maxShares of 2 or more' : 'the class of a shared file system'}, or ${claim.accessModes.length > 1 ? 'only ' : ''}ReadWriteOnce if its pods are on one node.`,
      ...requests.locate([claim.name], 'accessModes'),
    };
  }
  return undefined;
}

/** Its checks are in provisioner.go, at 9fa2a62e. Helm's chart of local-path names it after its release. */
const LOCAL_PATH = /^rancher\.io\/local-path$|^cluster\.local\/.*local-path-provisioner$/;

const onSharedPath = ({ name, type, affinity }: Volume): string | undefined =>
  type === 'hostPath' && !affinity && name.startsWith('pvc-') ? '' : undefined;

/**
 * Whether the class makes a folder on one node. local-path can use a shared file system instead, which only its own
 * config says. A volume that it has made so has no node affinity.
 */
function isNodeLocal({ provisioner }: StorageClass, view: View): boolean {
  return (
    provisioner === 'openebs.io/local' ||
    (LOCAL_PATH.test(provisioner) && view.where(VOLUMES, onSharedPath, '').size === 0)
  );
}

function unlessShared({ provisioner }: StorageClass): string {
  return LOCAL_PATH.test(provisioner) ? ', unless it has a sharedFileSystemPath' : '';
}

export function checkNeedsNode(requests: Requests): Finding | undefined {
  for (const request of requests.claims) {
    const { claim, storageClass } = request;
    if (!storageClass || storageClass.waitsForConsumer || claim.selectedNode !== undefined) continue;
    // Only a shared file system is asked for such a mode, and `claim/access-mode` covers the other case.
    if (
      claim.accessModes.some(isMultiNodeMode) ||
      !isNodeLocal(storageClass, requests.view) ||
      hasVolume(request, requests)
    )
      continue;
    return {
      id: 'claim/needs-node',
      text: `${describeClaim(request)} gets no volume: StorageClass ${clip(storageClass.name)} binds before a node is chosen, and ${clip(storageClass.provisioner)} needs one${unlessShared(storageClass)}.`,
      remedy: 'Create the class again with volumeBindingMode: WaitForFirstConsumer.',
      ...requests.locate([claim.name], 'storageClassName'),
    };
  }
  return undefined;
}

function refusedMode({ accessModes, isBlock }: Claim, driver: string): string | undefined {
  if (!accessModes.some(isMultiNodeMode)) return undefined;
  if (driver === EBS && accessModes.includes('ReadOnlyMany')) return 'ReadOnlyMany';
  // Rook prefixes the name with its namespace. The driver accepts a claim if it supports any one of its modes.
  const isCeph = driver.endsWith('rbd.csi.ceph.com');
  const sharing = DISK_DRIVERS.get(isCeph ? 'rbd.csi.ceph.com' : driver);
  if (!sharing || (isBlock && sharing.block) || (isCeph && accessModes.length > 1)) return undefined;
  if (accessModes.includes('ReadWriteMany')) return 'ReadWriteMany';
  return (accessModes.length === 1 || sharing.needsEveryMode) && !sharing.readOnly ? 'ReadOnlyMany' : undefined;
}

/** Azure shares a raw block only with maxShares. A VolumeAttributesClass, which Stowage does not read, may set it. */
function lacksMaxShares({ isBlock, wants }: Claim, storageClass: StorageClass): boolean {
  if (!isBlock || storageClass.driver !== AZURE_DISK || wants?.attributesClass) return false;
  return Number(storageClass.parameters.maxshares ?? 1) < 2 && !storageClass.lackedFields?.includes(CLASS_MAX_SHARES);
}

/** As the scheduler does: each claim by itself, and only with WaitForFirstConsumer and `storageCapacity`. */
export function checkCapacity(requests: Requests): Finding | undefined {
  const { view } = requests;
  for (const request of requests.claims) {
    const { claim, storageClass } = request;
    if (!storageClass?.waitsForConsumer || claim.selectedNode !== undefined) continue;
    if (!view.get(CSI_DRIVERS, storageClass.provisioner)?.storageCapacity) continue;
    const largest = largestRoom(storageClass, claim.bytes, requests);
    if (largest === undefined || hasVolume(request, requests)) continue;
    const where = requests.placement ? 'a node of the pod' : 'any node';
    return {
      id: 'claim/no-capacity',
      text: `${describeClaim(request)} asks for ${formatBytes(claim.bytes)}, but the most that StorageClass ${clip(storageClass.name)} reports for ${where} is ${formatBytes(largest)}.`,
      remedy:
        largest > 0
          ? 'Ask for less, or add storage.'
          : "Add storage, or check the driver's CSIStorageCapacity objects.",
      ...requests.locate([claim.name], 'resources'),
      restsOn: [CAPACITIES],
    };
  }
  return undefined;
}

/** The largest volume that the class can provision for the pod's nodes. Undefined if enough, or if more may come. */
function largestRoom(
  { name, created }: StorageClass,
  needed: number,
  { view, placement }: Requests,
): number | undefined {
  const { nodes = view.nodes.all, pools = [] } = placement?.() ?? {};
  const capacities = view.where(CAPACITIES, 'className', name);
  const isNew = capacities.size === 0 && !(view.now() - Date.parse(created) >= SETTLE_MS);
  if (nodes.isEmpty || isNew || pools.some(({ doubt }) => doubt !== 'unseen')) return undefined;

  const isInReach = ({ topology }: Capacity): boolean =>
    topology !== undefined &&
    (topology.length === 0 || view.nodes.matching([{ matchExpressions: topology }]).intersects(nodes));
  let largest = 0;
  for (const capacity of capacities) {
    spend(0.05);
    if (capacity.bytes <= largest || !isInReach(capacity)) continue;
    if (capacity.bytes >= needed) return undefined;
    largest = capacity.bytes;
  }
  return largest < needed ? largest : undefined;
}
