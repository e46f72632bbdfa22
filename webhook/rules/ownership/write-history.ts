import { objectKey } from '../../kube/index.js';
import { interned } from '../../util.js';
import { claimKeysOf, CLAIMS, FINISHED_PODS, PODS, VOLUMES } from '../../view/index.js';
import type { Backing, Claim, FinishedPod, PodRecord, View, Volume, WritableView } from '../../view/index.js';
import { kubeletWalks } from './walked.js';
import { formatWriters, parseWriters, WRITERS, type WriteHistory } from './writer-record.js';
import { writersAmong, writersOf, type Writing } from './writer.js';

/** The history in the volume's annotation, updated with the existing pods and those that were seen to be deleted. */
export function writeHistoryOf(claim: Claim, volume: Volume, view: View): WriteHistory | undefined {
  return view.memory(WriteHistories).advanced(claim, volume, writersOf(objectKey(claim), view), view);
}

/** The annotation that the claim's volume should have, if the kubelet walks it and the stored one differs. */
export function unsavedWriters(backing: Backing, view: View): string | undefined {
  const { claim, volume } = backing;
  // An ephemeral volume has no next pod.
  if (!claim || !volume || claim.podUid !== undefined) return undefined;
  const isWalked = kubeletWalks({ ...backing, entry: { name: '' }, isPlanned: false }, view);
  const history = isWalked ? writeHistoryOf(claim, volume, view) : undefined;
  return history && formatWriters(history) !== volume.annotations?.[WRITERS] ? formatWriters(history) : undefined;
}

/** Remembers the writers of each volume until its annotation has them. */
export class WriteHistories {
  /** By volume, the annotation that it should have, where the pods that exist no longer show that. */
  private readonly unsaved = new Map<string, string>();

  constructor(private readonly view: WritableView) {
    view.table(PODS).listeners.push((before, after) => this.podChanged(before, after));
    view.table(VOLUMES).listeners.push((before, after, name) => this.volumeChanged(name, before, after));
  }

  advanced(claim: Claim, volume: Volume, active: Writing<PodRecord>[], view: View): WriteHistory | undefined {
    const key = objectKey(claim);
    // Anyone can make a claim that names another's volume, but its pods never mount that.
    if ((volume.claimKey ?? volume.releasedBy ?? key) !== key) return undefined;
    const known = parseWriters(this.unsaved.get(volume.name) ?? volume.annotations?.[WRITERS]);
    const finished = writersAmong(view.where(FINISHED_PODS, 'claim', key), key);
    return advance(known, { active, finished }, claim.hasDataSource, Math.floor(view.now() / 1000) * 1000);
  }

  private podChanged(before: PodRecord | undefined, after: PodRecord | undefined): void {
    // A list adds pods in any order, so an added pod says nothing about the order of writers.
    if (!before) return;
    for (const key of new Set([before, after].flatMap((pod) => (pod?.nodeName ? claimKeysOf(pod) : [])))) {
      const present = writersOf(key, this.view);
      const earlier = before.nodeName ? writersAmong(new Set([before]), key) : [];
      const others = present.filter(({ name }) => name !== before.name);
      if (earlier.length > 0) this.remember(key, [...others, ...earlier]);
      if (earlier.length > 0 || others.length < present.length) this.remember(key, present);
    }
  }

  /** Keeps this replica's unsaved history only if it is newer than the one that was just stored. */
  private volumeChanged(name: string, before: Volume | undefined, after: Volume | undefined): void {
    if (after && before?.annotations?.[WRITERS] === after.annotations?.[WRITERS]) return;
    const [own, stored] = [parseWriters(this.unsaved.get(name)), parseWriters(after?.annotations?.[WRITERS])];
    if (!own || (after && !stored)) return;
    const lead = stored ? latestTimeOf(own) - latestTimeOf(stored) || 0 : -1;
    const isNewer = lead > 0 || (lead === 0 && own.writer !== stored?.writer && own.othersUntil !== undefined);
    if (!isNewer) this.unsaved.delete(name);
  }

  private remember(claimKey: string, active: Writing<PodRecord>[]): void {
    const claim = this.view.get(CLAIMS, claimKey);
    const volume = this.view.get(VOLUMES, claim?.volumeName ?? '');
    if (!claim || !volume || claim.podUid !== undefined) return;
    const history = this.advanced(claim, volume, active, this.view);
    if (!history) return;
    const annotation = formatWriters(history);
    if (annotation === volume.annotations?.[WRITERS]) this.unsaved.delete(volume.name);
    else this.unsaved.set(volume.name, interned(annotation));
  }
}

function latestTimeOf({ othersUntil = 0, walkedAt = 0 }: WriteHistory): number {
  return Math.max(othersUntil, walkedAt);
}

/** Idempotent, so any replica may apply it at any time. */
function advance(
  known: WriteHistory | undefined,
  { active, finished }: { active: Writing<PodRecord>[]; finished: Writing<FinishedPod>[] },
  hasDataSource: boolean,
  now: number,
): WriteHistory | undefined {
  const ended = finished.filter(({ finishedAt }) => finishedAt > (known?.walkedAt ?? -1));
  const identities = [...new Set(active.map((pod) => pod.writer.identity))].sort();
  const staysWriter = known && (identities.length === 0 || identities.includes(known.writer));
  const writer = staysWriter ? known.writer : (identities[0] ?? ended.map((pod) => pod.writer.identity).sort()[0]);
  if (writer === undefined) return undefined;

  const ends = ended.flatMap((pod) => (pod.writer.identity === writer ? [] : pod.finishedAt));
  if (known?.othersUntil !== undefined) ends.push(known.othersUntil === Infinity ? now : known.othersUntil);
  if (identities.length > 1) ends.push(Infinity);
  const hasRun = active.some(({ isRunning }) => isRunning);
  // The previous writer, or whoever wrote the data source, finished before a pod that has not started yet.
  if (known ? !staysWriter : hasDataSource && !hasRun && ended.length === 0)
    ends.push(hasRun ? now : active.reduce((first, { createdAt = now }) => Math.min(first, createdAt), now));
  if (ends.length === 0) return { writer, walkedAt: known?.walkedAt };

  const othersUntil = ends.reduce((a, b) => Math.max(a, b));
  const walker = active.find(
    ({ isRunning, writer: { walksAll }, createdAt = -1, nodeName }) =>
      isRunning &&
      walksAll &&
      createdAt >= othersUntil &&
      // The kubelet does not walk a local volume that another pod on its node has mounted.
      !active.some((other) => other.nodeName === nodeName && !other.writer.walksAll),
  );
  return walker ? { writer, walkedAt: walker.createdAt } : { writer, othersUntil, walkedAt: known?.walkedAt };
}
