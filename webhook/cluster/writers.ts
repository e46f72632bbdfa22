import { objectKey } from './kinds.js';
import type { PlacedPod } from './records/pod.js';
import type { Claim } from './records/storage.js';
import { shared } from './records/volume.js';
import type { PlacedPodObject } from './schema/pod.js';

/** The name of the async ownership sidecar, and of the scratch volume that it needs. */
export const SIDECAR = 'stowage-ownership';

/** Whose files a pod writes. */
export interface Writer {
  /** Its users and groups. Pods with the same identity can use each other's files. */
  identity: string;
  groups: readonly number[];
  fsGroup?: number;
  /** The kubelet or the sidecar gives the volume to the pod's group. */
  regroups: boolean;
  /** That walk covers every file, whatever the root looks like. */
  walksAll: boolean;
}

/** What the view has seen of the pods that write to a claim. It outlives them, but not the process. */
export interface WriteHistory {
  /** The one identity that has written since the last full walk. Undefined if several have. */
  onlyWriter?: string;
  hasRun: boolean;
  /** The pods that have it mounted writable now. */
  pods: readonly PlacedPod[];
}

/** The pod as a writer, and the names of the claims' volumes that it can write to. */
export function writerOf({ spec }: PlacedPodObject): { writer: Writer; writable: Set<string> } {
  const { fsGroup, fsGroupChangePolicy, supplementalGroups = [], ...podContext } = spec.securityContext ?? {};
  const claimed = (spec.volumes ?? []).filter(
    ({ ephemeral, persistentVolumeClaim: claim }) => ephemeral ?? (claim && !claim.readOnly),
  );
  const names = new Set(claimed.map(({ name }) => name));
  const [writable, runAs] = [new Set<string>(), new Set<string>()];
  const containers = [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
  for (const { name: container, securityContext, volumeMounts = [] } of containers) {
    const { runAsUser = podContext.runAsUser, runAsGroup = podContext.runAsGroup } = securityContext ?? {};
    for (const { name, readOnly } of volumeMounts) {
      if (readOnly || !names.has(name) || container === SIDECAR) continue;
      writable.add(name);
      runAs.add(`${runAsUser ?? ''}:${runAsGroup ?? ''}`);
    }
  }
  const groups = [...new Set([fsGroup ?? [], supplementalGroups].flat())].sort();
  const sidecar = containers.find(({ name }) => name === SIDECAR);
  const writer = {
    identity: `${[...runAs].sort().join()} ${groups.join()}`,
    groups,
    fsGroup,
    regroups: sidecar !== undefined || fsGroup !== undefined,
    walksAll:
      sidecar?.args?.includes('--full') === true || (fsGroup !== undefined && fsGroupChangePolicy !== 'OnRootMismatch'),
  };
  return { writer: shared(writer), writable };
}

export class WriteHistories {
  private readonly byClaim = new Map<string, WriteHistory>();
  /** Of retained volumes whose claim was deleted, until another claim takes them. */
  private readonly byVolume = new Map<string, WriteHistory>();

  constructor(private readonly exists: { claim(key: string): boolean; volume(name: string): boolean }) {}

  get(namespace: string, name: string): WriteHistory | undefined {
    return this.byClaim.get(objectKey({ namespace, name }));
  }

  podChanged(before: PlacedPod | undefined, after: PlacedPod | undefined): void {
    for (const key of writtenClaims(before)) {
      const history = this.byClaim.get(key);
      if (!history) continue;
      history.pods = history.pods.filter((pod) => pod !== before);
      if (!after && history.pods.length === 0 && !this.exists.claim(key)) this.byClaim.delete(key);
    }
    if (!after?.writer) return;
    const { writer, nodeName } = after;
    const hasJustStarted = after.isRunning && !(before?.isRunning && before.uid === after.uid);
    // The kubelet does not walk a local volume that another pod on its node has mounted.
    const undoesWalk = (other: PlacedPod): boolean =>
      other.writer?.identity !== writer.identity || (other.nodeName === nodeName && !other.writer.walksAll);
    for (const key of writtenClaims(after)) {
      const { onlyWriter, hasRun = false, pods = [] } = this.byClaim.get(key) ?? { onlyWriter: writer.identity };
      const isOwn = onlyWriter === writer.identity || (hasJustStarted && writer.walksAll && !pods.some(undoesWalk));
      this.byClaim.set(key, {
        onlyWriter: isOwn ? writer.identity : undefined,
        hasRun: hasRun || after.isRunning,
        pods: pods.concat(after),
      });
    }
  }

  claimChanged(key: string, before: Claim | undefined, after: Claim | undefined): void {
    if (before?.volumeName === after?.volumeName && after) return;
    const history = this.byClaim.get(key);
    if (history && (!after || before?.volumeName !== undefined)) {
      this.byClaim.delete(key);
      if (before?.volumeName && this.exists.volume(before.volumeName)) this.byVolume.set(before.volumeName, history);
    }
    const inherited = this.byVolume.get(after?.volumeName ?? '');
    if (inherited) this.byClaim.set(key, { ...inherited, pods: [] });
    this.forgetVolume(after?.volumeName ?? '');
  }

  forgetVolume(name: string): void {
    this.byVolume.delete(name);
  }
}

function writtenClaims(pod: PlacedPod | undefined): string[] {
  return pod?.writtenClaims.map((name) => objectKey({ namespace: pod.namespace, name })) ?? [];
}
