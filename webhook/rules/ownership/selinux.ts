import { allContainers, CRIO_SKIPS_RELABELLING, isMultiNodeMode, type Pod } from '../../kube/index.js';
import { findPlacement } from '../../placement/index.js';
import { CSI_DRIVERS, NAMESPACES, type Node, type ResolvedVolume } from '../../view/index.js';
import { SECURITY_FIELD, type Finding, type Subject } from './declarations.js';
import { awaitsOpenShift } from './new-disks.js';
import { SIDECAR } from './sidecar.js';
import { describeHuge, isHuge, isSmallAndNew, mountsWithGroup } from './walked.js';

/** From this kubelet version, seLinuxChangePolicy defaults to MountOption. */
const MOUNTS_LABELS_FROM = 37;

/** The second is Bottlerocket's. */
const UNCONFINED = ['spc_t', 'super_t'];

/** Drivers and provisioners of NFS, SMB, FUSE and host folders, which the runtime does not relabel. */
const UNLABELLED = /nfs|smb|efs\.|file\.csi|filestore|blob\.csi|fuse|s3\.|hostpath|local-path/;

/** Warns, once per pod, of the container runtime's recursive relabel. No patch: only the author can choose a label. */
export function relabelling(subject: Subject): Finding | undefined {
  const { pod, volumes } = subject;
  const huge = volumes.filter((each) => isHuge(each, subject) && holdsLabels(each) && !hasFixedLabel(each));
  if (huge.length === 0 || asksCrioToSkip(pod)) return undefined;
  const [withLevel, confined] = [mountedByConfined(pod, true), mountedByConfined(pod, false)];
  const getsLevel = (name: string): boolean => withLevel.has(name) || (confined.has(name) && awaitsOpenShift(subject));
  const relabelled = huge.filter((each) => {
    const { name } = each.entry;
    if (getsLevel(name) && isLabelledAtMount(each, subject)) return false;
    // With no level in the pod, the runtime picks one, and then no mount option can carry it.
    return withLevel.has(name) || (confined.has(name) && !isSmallAndNew(each, subject) && alwaysEnforces(subject));
  });
  const [first] = relabelled;
  if (!first) return undefined;
  const text = `SELinux relabels all of ${describeHuge(relabelled, subject)} at every start.`;
  const field = takesLabelAtMount(first, subject) ? SECURITY_FIELD : ['metadata', 'annotations'];
  const remedy = getsLevel(first.entry.name) ? remedyFor(first, subject) : remedyWithoutLevel(first, subject);
  return { id: 'ownership/selinux-relabel', text, remedy, field };
}

const enforces = ({ enforcesSeLinux }: Node): boolean => enforcesSeLinux === true;

/** Whether every node of the pod has an operating system that always enforces SELinux. */
export function alwaysEnforces(subject: Subject): boolean {
  const enforcing = subject.view.nodes.passing(enforces);
  if (enforcing.isEmpty) return false;
  const { nodes } = findPlacement(subject);
  return !nodes.isEmpty && nodes.without(enforcing).isEmpty;
}

export function hasFixedLabel({ volume, storageClass }: ResolvedVolume): boolean {
  return (volume ?? storageClass)?.hasFixedLabel === true;
}

function remedyWithoutLevel(resolved: ResolvedVolume, subject: Subject): string {
  return takesLabelAtMount(resolved, subject)
    ? 'Give all its pods one seLinuxOptions.level, and seLinuxChangePolicy: MountOption, which needs the SELinuxMount gate before 1.37.'
    : 'Give the volume, or its class, the mount option context= with the label that your nodes use for container files.';
}

function asksCrioToSkip({ metadata }: Pod): boolean {
  return CRIO_SKIPS_RELABELLING.some((key) => metadata?.annotations?.[key] === 'true');
}

/** A container's options replace the pod's. Privileged containers and unconfined types need no label on their files. */
function mountedByConfined(pod: Pod, needsLevel: boolean): Set<string> {
  const confined = allContainers(pod).filter(({ name, securityContext }) => {
    const options = securityContext?.seLinuxOptions ?? pod.spec.securityContext?.seLinuxOptions;
    return (
      name !== SIDECAR &&
      (options?.level || !needsLevel) &&
      !UNCONFINED.includes(options?.type ?? '') &&
      !securityContext?.privileged
    );
  });
  return new Set(confined.flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name)));
}

export function holdsLabels(resolved: ResolvedVolume): boolean {
  const { entry, claim, volume, disk, storageClass } = resolved;
  if (!claim || entry.persistentVolumeClaim?.readOnly || (volume ?? claim).isBlock) return false;
  if (volume?.type === 'hostPath' || volume?.type === 'other') return false;
  if (mountsWithGroup(resolved)) return false;
  return !UNLABELLED.test(disk?.driver ?? storageClass?.provisioner ?? '');
}

/** The pod's own, else the default of its namespace on OpenShift, else that of the kubelets. */
function policyOf(subject: Subject): string | undefined {
  const label = subject.view.get(NAMESPACES, subject.namespace)?.labels?.['storage.openshift.io/selinux-change-policy'];
  const byNamespace = label === 'Recursive' || label === 'MountOption' ? label : undefined;
  return subject.pod.spec.securityContext?.seLinuxChangePolicy ?? byNamespace ?? defaultPolicy(subject);
}

const mountsLabels = ({ kubeletMinor = 0 }: Node): boolean => kubeletMinor >= MOUNTS_LABELS_FROM;

function defaultPolicy({ view }: Subject): string | undefined {
  return view.nodes.passing(mountsLabels).isEmpty ? undefined : 'MountOption';
}

export function isLabelledAtMount(resolved: ResolvedVolume, subject: Subject): boolean {
  const policy = policyOf(subject);
  if (!takesLabelAtMount(resolved, subject) || policy === 'Recursive') return false;
  return policy === 'MountOption' || accessModes(resolved).join() === 'ReadWriteOncePod';
}

function remedyFor(resolved: ResolvedVolume, subject: Subject): string {
  if (!takesLabelAtMount(resolved, subject)) {
    return 'On CRI-O, allow and set the annotation io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel.';
  }
  const modes = accessModes(resolved);
  const isFromPod = subject.pod.spec.securityContext?.seLinuxChangePolicy === 'Recursive';
  const mountOption =
    'Set seLinuxChangePolicy: MountOption, which needs the SELinuxMount gate before 1.37. All pods of the claim then need one level.';
  if (modes.join() === 'ReadWriteOncePod') {
    return isFromPod ? 'Remove seLinuxChangePolicy: Recursive.' : "Remove the namespace's selinux-change-policy label.";
  }
  if (modes.some(isMultiNodeMode) || policyOf(subject) === 'Recursive') return mountOption;
  // A claim's access modes are immutable, and deleting one can delete its data.
  return resolved.isPlanned
    ? 'Ask for ReadWriteOncePod in the claim template, or set seLinuxChangePolicy: MountOption.'
    : `${mountOption} Or see "Moving to ReadWriteOncePod" in docs/rules/ownership.md.`;
}

function takesLabelAtMount({ volume, disk }: ResolvedVolume, { view }: Subject): boolean {
  if (disk) return view.get(CSI_DRIVERS, disk.driver)?.seLinuxMount ?? false;
  return volume?.type === 'iscsi' || volume?.type === 'fc';
}

function accessModes({ volume, claim }: ResolvedVolume): readonly string[] {
  return (volume ?? claim)?.accessModes ?? [];
}
