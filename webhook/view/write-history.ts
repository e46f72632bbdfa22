import { objectKey } from '../kube/index.js';
import { interned } from '../util.js';
import { CLAIMS, type Claim } from './kinds/claims.js';
import type { PodRecord } from './kinds/pods.js';
import { VOLUMES } from './kinds/volumes.js';
import type { Records } from './table.js';

/** What the view has seen of the pods that write to a claim. It outlives them, but not the process. */
export interface WriteHistory {
  /** The one identity that has written since the last full walk. Undefined if several have. */
  onlyWriter?: string;
  hasRun: boolean;
  /** The pods that have it mounted writable now. */
  pods: PodRecord[];
}

export class WriteHistories {
  private readonly byClaim = new Map<string, WriteHistory>();
  /** Of retained volumes whose claim was deleted, until another claim takes them. */
  private readonly byVolume = new Map<string, WriteHistory>();

  constructor(private readonly view: Records) {}

  get(namespace: string, name: string): WriteHistory | undefined {
    return this.byClaim.get(objectKey({ namespace, name }));
  }

  podChanged(before: PodRecord | undefined, after: PodRecord | undefined): void {
    for (const key of writtenClaims(before)) {
      const history = this.byClaim.get(key);
      if (!history) continue;
      const at = history.pods.indexOf(before as PodRecord);
      if (at >= 0) history.pods.splice(at, 1);
      if (!after && history.pods.length === 0 && !this.view.get(CLAIMS, key)) this.byClaim.delete(key);
    }
    if (!after?.writer) return;
    const { writer, nodeName } = after;
    const hasJustStarted = after.isRunning && !(before?.isRunning && before.uid === after.uid);
    // The kubelet does not walk a local volume that another pod on its node has mounted.
    const undoesWalk = (other: PodRecord): boolean =>
      other.writer?.identity !== writer.identity || (other.nodeName === nodeName && !other.writer.walksAll);
    for (const key of writtenClaims(after)) {
      const { onlyWriter, hasRun = false, pods = [] } = this.byClaim.get(key) ?? { onlyWriter: writer.identity };
      const isOwn = onlyWriter === writer.identity || (hasJustStarted && writer.walksAll && !pods.some(undoesWalk));
      // A list of one has no spare capacity, and a claim that thousands share is not copied for each.
      if (pods.length > 0) pods.push(after);
      this.byClaim.set(interned(key), {
        onlyWriter: isOwn ? writer.identity : undefined,
        hasRun: hasRun || after.isRunning,
        pods: pods.length > 0 ? pods : [after],
      });
    }
  }

  claimChanged(key: string, before: Claim | undefined, after: Claim | undefined): void {
    if (before?.volumeName === after?.volumeName && after) return;
    const history = this.byClaim.get(key);
    if (history && (!after || before?.volumeName !== undefined)) {
      this.byClaim.delete(key);
      if (before?.volumeName && this.view.get(VOLUMES, before.volumeName))
        this.byVolume.set(before.volumeName, history);
    }
    const inherited = this.byVolume.get(after?.volumeName ?? '');
    if (inherited) this.byClaim.set(key, { ...inherited, pods: [] });
    this.forgetVolume(after?.volumeName ?? '');
  }

  forgetVolume(name: string): void {
    this.byVolume.delete(name);
  }
}

function writtenClaims(pod: PodRecord | undefined): string[] {
  return pod?.writtenClaims.map((name) => objectKey({ namespace: pod.namespace, name })) ?? [];
}
