// A non-root container on a disk whose root belongs to root. No Event says so: the container only crashes.
import {
  allContainers,
  AZURE_DISK,
  CINDER,
  EBS,
  GCE_PD,
  isMultiNode,
  objectKey,
  parseWorkloadKey,
} from '../../kube/index.js';
import type { Container, Pod } from '../../kube/index.js';
import { APPLIED_WORKLOADS, CONTENT_KEYS, holdersOf, PODS, VOLUMES, type ResolvedVolume } from '../../view/index.js';
import { clip, describeClaim } from '../kit.js';
import { SECURITY_FIELD, type Finding, type Subject } from './declarations.js';
import { SIDECAR } from './sidecar.js';
import { kubeletWalks, mountsWithGroup } from './walked.js';
import { WRITER } from './writer.js';

/** Drivers that format a disk and leave its root to root, with mode 0755. Several others open it to everyone. */
const ROOT_OWNED_DISKS = [
  EBS,
  'ebs.csi.eks.amazonaws.com',
  GCE_PD,
  AZURE_DISK,
  CINDER,
  'csi.vsphere.vmware.com',
  'driver.longhorn.io',
  'csi.hetzner.cloud',
  'dobs.csi.digitalocean.com',
  'linodebs.csi.linode.com',
];

/** Only a volume that does not exist yet: someone may have changed the owner of any other. */
export function checkNewDisks(subject: Subject): Finding | undefined {
  const { pod, volumes, view, toCreate } = subject;
  for (const backing of volumes) {
    const { claim, entry, isPlanned } = backing;
    if (!claim || claim.volumeName !== undefined || (isPlanned && toCreate === 0)) continue;
    const writer = allContainers(pod).find(
      ({ name, volumeMounts = [] }) =>
        volumeMounts.some((each) => each.name === entry.name && !each.readOnly) && isLeftToRoot(backing, name, subject),
    );
    if (
      !writer ||
      entry.persistentVolumeClaim?.readOnly ||
      mayGetGroupLater(subject) ||
      mayBeFilledByOthers(backing, subject)
    )
      continue;
    const { runAsUser } = securityOf(pod, writer.name);
    const hasGroup = pod.spec.securityContext?.fsGroup !== undefined;
    const reason = hasGroup
      ? `the kubelet applies no fsGroup for ${clip(backing.disk?.driver ?? '')} here`
      : 'the pod has no fsGroup';
    return {
      id: 'ownership/not-writable',
      text: `container ${clip(writer.name ?? '')} runs as ${runAsUser === undefined ? 'a non-root user' : `user ${runAsUser}`}, and cannot write to ${describeClaim(backing)}: a new disk belongs to root, and ${reason}.`,
      remedy: kubeletWalks(backing, view)
        ? `Set securityContext.fsGroup to ${groupFor(pod, writer.name)}.`
        : "Change the volume's owner with an init container that runs as root, or set the CSIDriver's fsGroupPolicy to File.",
      field: SECURITY_FIELD,
      evidence: { claims: [claim.name] },
      restsOnClaims: true,
    };
  }
  return undefined;
}

/** OpenShift and operators add a group to the pod. So does a policy, which shows in the workload's present pods. */
function mayGetGroupLater({ pod, view, workload }: Subject): boolean {
  if (awaitsOpenShift({ pod, view }) || parseWorkloadKey(workload).group !== undefined) return true;
  const isTemplate = pod.metadata?.uid === undefined;
  const [present] = view.where(PODS, 'placedReplicaOf', workload ?? '');
  return (
    isTemplate && pod.spec.securityContext?.fsGroup === undefined && WRITER.of(present ?? {})?.fsGroup !== undefined
  );
}

/** Whether OpenShift has yet to give the pod its user, group and SELinux level, as it has for a template or a file. */
export function awaitsOpenShift({ pod, view }: Pick<Subject, 'pod' | 'view'>): boolean {
  return (
    pod.metadata?.annotations?.['openshift.io/scc'] === undefined &&
    !view.nodes.labelled('node.openshift.io/os_id').isEmpty
  );
}

/** Another workload may prepare the volume, and one that exists already may be bound to the claim. */
function mayBeFilledByOthers({ claim, storageClass }: ResolvedVolume, { view, namespace, workload }: Subject): boolean {
  const key = objectKey(claim ?? {});
  const users = [...holdersOf(view, namespace, claim?.name ?? ''), ...view.where(APPLIED_WORKLOADS, 'claim', key)];
  return (
    users.some((each) => each.workload !== workload) ||
    view.where(VOLUMES, 'keptFor', key).size + view.where(VOLUMES, 'availableInClass', storageClass?.name ?? '').size >
      0
  );
}

export function securityOf(pod: Pod, containerName?: string): NonNullable<Container['securityContext']> {
  const container = allContainers(pod).find(({ name }) => name === containerName);
  return { ...pod.spec.securityContext, ...container?.securityContext };
}

/** The fsGroup to advise. Any group would do, since the container gets it as well. */
export function groupFor(pod: Pod, containerName?: string): number {
  const { runAsGroup, runAsUser } = securityOf(pod, containerName);
  return runAsGroup || runAsUser || 1000;
}

function isNonRoot(pod: Pod, containerName?: string): boolean {
  const { runAsUser, runAsNonRoot = false } = securityOf(pod, containerName);
  return runAsUser === undefined ? runAsNonRoot : runAsUser > 0;
}

/** Whether nothing in the pod opens the root of the disk to this container. */
export function isLeftToRoot(backing: ResolvedVolume, container: string | undefined, { pod, view }: Subject): boolean {
  const getsGroup =
    pod.spec.securityContext?.fsGroup !== undefined && (kubeletWalks(backing, view) || mountsWithGroup(backing));
  const mayFixIt = ({ name, volumeMounts = [] }: Container): boolean =>
    name === SIDECAR || (!isNonRoot(pod, name) && volumeMounts.some((each) => each.name === backing.entry.name));
  return (
    !getsGroup &&
    ROOT_OWNED_DISKS.includes(backing.disk?.driver ?? '') &&
    !isMultiNode(backing.volume ?? backing.claim) &&
    !backing.claim?.hasDataSource &&
    !CONTENT_KEYS.some((key) => backing.storageClass?.parameters[key]) &&
    ![pod.spec.os?.name, pod.spec.nodeSelector?.['kubernetes.io/os']].includes('windows') &&
    isNonRoot(pod, container) &&
    !allContainers(pod).some(mayFixIt)
  );
}
