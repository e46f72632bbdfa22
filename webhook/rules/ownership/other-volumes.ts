// fsGroup is pod-wide, so removing it affects every volume. This decides how each volume is handled.
import type { KeyFiles, PodVolume } from '../../kube/index.js';
import { CLAIMS, isMissing, VOLUMES, type ResolvedVolume, type View } from '../../view/index.js';
import { clip } from '../kit.js';
import type { Obstacle } from './obstacles.js';
import { kubeletWalks, mountsWithGroup } from './walked.js';

export type Treatment = 'unaffected' | 'sidecar' | Obstacle;

/** NFS drivers, which are known not to take the group at mount. Any other driver may. */
const DRIVERS_THAT_IGNORE_GROUP = ['efs.csi.aws.com', 'nfs.csi.k8s.io', 'filestore.csi.storage.gke.io'];

const DEFAULT_MODE = 0o644;
const READ_BY_ALL = 0o444;

export function claimTreatment(resolved: ResolvedVolume, view: View, hasSubPath: boolean): Treatment {
  const { entry, claim, volume, disk } = resolved;
  const name = clip(entry.name);
  if (isMissing(resolved)) {
    const reason = `the claim of volume ${name} does not exist yet`;
    return { reason, remedy: 'Create it before the pod.', missing: [CLAIMS] };
  }
  if ((volume ?? claim)?.isBlock) return 'unaffected';
  if (mountsWithGroup(resolved)) return needsKubelet(name, 'is mounted with fsGroup by its driver');
  if (mayMountWithGroup(resolved, view)) return needsKubelet(name, 'may be mounted with fsGroup by its driver');
  if (!kubeletWalks(resolved, view)) {
    const isCertain = volume ?? disk ?? entry.persistentVolumeClaim?.readOnly;
    return isCertain
      ? 'unaffected'
      : {
          reason: `volume ${name} is not bound yet, and may need fsGroup`,
          remedy: 'Bind it first.',
          missing: [VOLUMES],
        };
  }
  // The kubelet copies the root's mode to a new subPath, and the root lacks setgid until the walk ends.
  if (hasSubPath) return { reason: `volume ${name} is mounted by subPath`, remedy: 'Mount the whole volume.' };
  return 'sidecar';
}

/** No API object says which drivers take the group at mount. One whose volumes the kubelet walks does not need to. */
function mayMountWithGroup(resolved: ResolvedVolume, view: View): boolean {
  const { disk, volume, entry } = resolved;
  if (volume?.type === 'flexVolume') return true;
  if (!disk || DRIVERS_THAT_IGNORE_GROUP.includes(disk.driver)) return false;
  return !kubeletWalks({ ...resolved, entry: { name: entry.name } }, view);
}

export function inlineTreatment(volume: PodVolume): Treatment {
  const { name, csi, projected } = volume;
  // The sidecar finishes an empty folder before any other container starts, so a subPath does no harm here.
  if (volume.emptyDir || Object.keys(volume).length === 1) return 'sidecar';
  if (volume.hostPath ?? volume.nfs ?? volume.image) return 'unaffected';
  if (csi) return needsKubelet(name, 'is an inline volume whose driver may be given fsGroup');
  if (projected?.sources?.some(({ podCertificate }) => podCertificate)) {
    return needsKubelet(name, 'holds a private key that only fsGroup keeps from other users');
  }
  const modes = fileModes(volume);
  if (!modes) return needsKubelet(name, 'is an inline volume that the kubelet may give to fsGroup');
  const narrow = modes.find((mode) => !isSameForEveryGroup(mode));
  if (narrow === undefined) return 'unaffected';
  return {
    reason: `volume ${name} has files of mode 0${narrow.toString(8)}, which the app may reach only through fsGroup`,
    remedy: 'Use 0444 or 0555 if every user in the pod may read them.',
  };
}

function needsKubelet(name: string, fact: string): Obstacle {
  return { reason: `volume ${name} ${fact}`, remedy: 'Remove that volume, or stowage.dev/ownership.' };
}

/** The modes of the files that the kubelet writes into the volume; undefined for a kind that it does not write. */
function fileModes({ secret, configMap, downwardAPI, projected }: PodVolume): number[] | undefined {
  const single = secret ?? configMap ?? downwardAPI;
  if (single) return modesOf(single, single.defaultMode);
  if (!projected) return undefined;
  return (projected.sources ?? []).flatMap((source) =>
    modesOf(source.secret ?? source.configMap ?? source.downwardAPI ?? {}, projected.defaultMode),
  );
}

function modesOf({ items = [] }: KeyFiles, defaultMode = DEFAULT_MODE): number[] {
  return items.length > 0 ? items.map(({ mode = defaultMode }) => mode) : [defaultMode];
}

/** These volumes are read-only, so write bits do not matter. */
function isSameForEveryGroup(mode: number): boolean {
  return (mode & READ_BY_ALL) === READ_BY_ALL && Boolean(mode & 0o010) === Boolean(mode & 0o001);
}
