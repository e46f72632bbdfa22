import { createHash } from 'node:crypto';
import { spend } from '../../budget.js';
import { hasFinished, type WatchedPod } from '../../kube/index.js';
import { mapDefined } from '../../util.js';
import { PodFact, PODS, type FinishedPod, type Members, type PodRecord, type View } from '../../view/index.js';
import { SIDECAR } from './sidecar.js';

const MAX_IDENTITY_LENGTH = 64;

/** The users and groups with which a pod writes files. */
export interface Writer {
  /** Its users and groups. Pods with the same identity can use each other's files. */
  identity: string;
  groups: readonly number[];
  fsGroup?: number;
  /** The SELinux level that it gives whole volumes. Empty if the runtime picks one, and absent if it relabels none. */
  level?: string;
  /** The kubelet or the sidecar gives the volume to the pod's group. */
  regroups: boolean;
  /** That walk covers every file, whatever the root looks like. */
  walksAll: boolean;
  /** The indexes of the claims that it only reads. Not names, so that replicas can share this object. */
  readOnly: readonly number[];
}

export const WRITER = new PodFact('writer', (pod) => {
  const writer = writerOf(pod);
  return hasFinished(pod) && writer.readOnly.length === claimedVolumes(pod).length ? undefined : writer;
});

function claimedVolumes(pod: WatchedPod): NonNullable<WatchedPod['spec']['volumes']> {
  return (pod.spec.volumes ?? []).filter((each) => each.ephemeral ?? each.persistentVolumeClaim);
}

export function writerOf(pod: WatchedPod): Writer {
  const { securityContext: context, initContainers = [], containers = [], ephemeralContainers = [] } = pod.spec;
  const { fsGroup, fsGroupChangePolicy, supplementalGroups = [], ...podContext } = context ?? {};
  const claimed = claimedVolumes(pod);
  const names = new Set(
    mapDefined(claimed, ({ name, persistentVolumeClaim: claim }) => (claim?.readOnly ? undefined : name)),
  );
  let level: string | undefined;
  const [written, runAs] = [new Set<string>(), new Set<string>()];
  const all = [...initContainers, ...containers, ...ephemeralContainers];
  for (const { name: container, securityContext, volumeMounts = [] } of all) {
    const { runAsUser = podContext.runAsUser, runAsGroup = podContext.runAsGroup } = securityContext ?? {};
    const { type, level: stated = '' } = securityContext?.seLinuxOptions ?? podContext.seLinuxOptions ?? {};
    for (const { name, readOnly, subPath, subPathExpr } of volumeMounts) {
      if (readOnly || !names.has(name) || container === SIDECAR) continue;
      written.add(name);
      if (type !== 'spc_t' && !securityContext?.privileged && !subPath && !subPathExpr)
        level ??= stated.slice(0, MAX_IDENTITY_LENGTH);
      // Without runAsUser the image sets the user. A snapshot has no images, so the container's name is used instead.
      runAs.add(`${runAsUser ?? `(${container ?? ''})`}:${runAsGroup ?? ''}`);
    }
  }
  const groups = [...new Set(fsGroup === undefined ? supplementalGroups : [fsGroup, ...supplementalGroups])].sort();
  const sidecar = all.find(({ name }) => name === SIDECAR);
  const identity = `${[...runAs].sort().join()} ${groups.join()}`;
  return {
    identity: identity.length > MAX_IDENTITY_LENGTH ? createHash('sha256').update(identity).digest('hex') : identity,
    groups,
    fsGroup,
    level,
    regroups: sidecar !== undefined || fsGroup !== undefined,
    walksAll:
      sidecar?.args?.includes('--full') === true || (fsGroup !== undefined && fsGroupChangePolicy !== 'OnRootMismatch'),
    readOnly: mapDefined(claimed.entries(), ([index, { name }]) => (written.has(name) ? undefined : index)),
  };
}

export type Writing<P> = P & { writer: Writer };

/** Those of the pods that write to the claim. */
export function writersAmong<P extends FinishedPod | PodRecord>(
  pods: Members<P>,
  claimKey: string,
  isWanted: (pod: P) => boolean = () => true,
): Writing<P>[] {
  const claimName = claimKey.slice(claimKey.indexOf('/') + 1);
  spend(pods.size / 8);
  return mapDefined(pods, (pod) => {
    const writer = isWanted(pod) ? WRITER.of(pod) : undefined;
    if (!writer) return undefined;
    const writes = pod.claimNames.some((name, index) => name === claimName && !writer.readOnly.includes(index));
    return writes ? { ...pod, writer } : undefined;
  });
}

/** The placed pods that write to the claim. */
export function writersOf(claimKey: string, view: View, isWanted?: (pod: PodRecord) => boolean): Writing<PodRecord>[] {
  return writersAmong(view.where(PODS, 'holding', claimKey), claimKey, isWanted);
}
