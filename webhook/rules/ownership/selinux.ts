import type { ResolvedVolume } from '../../cluster/pod-volumes.js';
import type { Pod } from '../../cluster/schema/pod.js';
import type { Finding, Subject } from '../rule.js';
import { describeHuge, isHuge } from './huge.js';
import { allContainers } from './mounts.js';
import { SIDECAR } from './sidecar.js';

/** Drivers and provisioners of NFS, SMB, FUSE and host folders, which the runtime does not relabel. */
const UNLABELLED = /nfs|smb|efs\.|file\.csi|filestore|blob\.csi|fuse|s3\.|hostpath|local-path/;

/** Warns, once for the pod, of the runtime's own recursive walk. Only the pod's author can choose a label. */
export function relabelling(subject: Subject): Finding | undefined {
  const { pod, volumes, config } = subject;
  if (asksCrioToSkip(pod)) return undefined;
  const labelled = mountedWithLevel(pod);
  const relabelled = volumes.filter(
    (each) =>
      labelled.has(each.source.name) &&
      isHuge(each, config.ownership.hugeVolumeSize) &&
      holdsLabels(each) &&
      !isLabelledAtMount(each, subject),
  );
  const [first] = relabelled;
  return (
    first && {
      id: 'ownership/selinux-relabel',
      text: `SELinux relabels all of ${describeHuge(relabelled)} at every start.`,
      remedy: remedyFor(first, subject),
    }
  );
}

function asksCrioToSkip({ metadata }: Pod): boolean {
  const annotations = metadata?.annotations ?? {};
  return [
    annotations['io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel'],
    annotations['try-skip-volume-selinux-label.crio.io'],
  ].includes('true');
}

/** A container's options replace the pod's. Privileged containers and the type spc_t need no label on their files. */
function mountedWithLevel(pod: Pod): Set<string> {
  const confined = allContainers(pod).filter(({ name, securityContext }) => {
    const options = securityContext?.seLinuxOptions ?? pod.spec.securityContext?.seLinuxOptions;
    return name !== SIDECAR && options?.level && options.type !== 'spc_t' && !securityContext?.privileged;
  });
  return new Set(confined.flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name)));
}

function holdsLabels({ source, claim, volume, disk, storageClass }: ResolvedVolume): boolean {
  if (!claim || source.persistentVolumeClaim?.readOnly || (volume ?? claim).isBlock) return false;
  if (volume?.source === 'hostPath' || volume?.source === 'other') return false;
  return !UNLABELLED.test(disk?.driver ?? storageClass?.provisioner ?? '');
}

function isLabelledAtMount(resolved: ResolvedVolume, subject: Subject): boolean {
  const policy = subject.pod.spec.securityContext?.seLinuxChangePolicy;
  if (!takesLabelAtMount(resolved, subject) || policy === 'Recursive') return false;
  return policy === 'MountOption' || accessModes(resolved).join() === 'ReadWriteOncePod';
}

function remedyFor(resolved: ResolvedVolume, subject: Subject): string {
  if (!takesLabelAtMount(resolved, subject)) {
    return 'On CRI-O, allow and set the annotation io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel.';
  }
  const modes = accessModes(resolved);
  if (modes.join() === 'ReadWriteOncePod') return 'Remove seLinuxChangePolicy: Recursive.';
  const isShared = modes.some((mode) => mode.endsWith('Many'));
  return isShared || subject.pod.spec.securityContext?.seLinuxChangePolicy === 'Recursive'
    ? 'Set seLinuxChangePolicy: MountOption, which needs the SELinuxMount gate.'
    : 'Make the claim ReadWriteOncePod, or set seLinuxChangePolicy: MountOption.';
}

function takesLabelAtMount({ volume, disk }: ResolvedVolume, { view }: Subject): boolean {
  if (disk) return view.csiDriver(disk.driver)?.seLinuxMount ?? false;
  return volume?.source === 'iscsi' || volume?.source === 'fc';
}

function accessModes({ volume, claim }: ResolvedVolume): readonly string[] {
  return (volume ?? claim)?.accessModes ?? [];
}
