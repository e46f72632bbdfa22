import { spend } from '../budget.js';
import { objectKey } from '../kube/index.js';
import { backingsOf, disksByDriver, unseenVolumeId } from './backings.js';
import type { Records } from './kind.js';
import type { Attachment } from './kinds/attachments.js';
import type { PodRecord } from './kinds/pods.js';
import { VOLUMES } from './kinds/volumes.js';

/** The cost of reading a volume, its claim and its attachment, which are unlikely to be in the CPU cache. */
const STEPS_PER_VOLUME = 3;
/** Per node. No node attaches this many, and counting more would use up the budget of other namespaces' reviews. */
const MAX_VOLUMES_PER_NAMESPACE = 2048;

export interface Usage {
  /** Disk IDs by driver. */
  disks: ReadonlyMap<string, ReadonlySet<string>>;
  /** Attachments whose volume no pod on the node uses. */
  leftovers: readonly Attachment[];
  /** Each claim and its volume name each other, so no other volume or class can alter the count. */
  isSettled: boolean;
}

/** Counts as the scheduler does: each volume once, and a leftover attachment only while its CSI volume exists. */
export function countUsage(view: Records, pods: Iterable<PodRecord>, attachments: Iterable<Attachment>): Usage {
  const listed = new Map<string, number>();
  const backings = [...pods].flatMap((pod) => {
    const total = (listed.get(pod.namespace) ?? 0) + pod.claimNames.length + pod.inlineDisks.length;
    if (total > MAX_VOLUMES_PER_NAMESPACE) return [];
    listed.set(pod.namespace, total);
    return backingsOf(view, pod);
  });
  spend(backings.length * STEPS_PER_VOLUME);
  const disks = disksByDriver(backings);
  const leftovers: Attachment[] = [];
  let isSettled = backings.every(({ claim, volume }) => !claim || volume?.claimKey === objectKey(claim));
  for (const attachment of attachments) {
    if (attachment.volumeName === undefined) continue;
    const { disk, isInTree } = view.get(VOLUMES, attachment.volumeName) ?? {};
    const { driver, id } = disk ?? { driver: attachment.driver, id: unseenVolumeId(attachment.volumeName) };
    const ids = disks.get(driver) ?? new Set<string>();
    if (ids.has(id)) continue;
    // Its volume may come or go with no change to the node's pods or attachments.
    isSettled = false;
    leftovers.push(attachment);
    if (disk && !isInTree) disks.set(driver, ids.add(id));
  }
  return { disks, leftovers, isSettled };
}

export function usedSlots({ disks }: Usage, driver: string): number {
  return disks.get(driver)?.size ?? 0;
}

/** How many of these disks would take a further slot. */
export function countNewDisks({ disks }: Usage, driver: string, ids: ReadonlySet<string>): number {
  spend(ids.size / 32);
  const attached = disks.get(driver);
  let count = 0;
  for (const id of ids) if (!attached?.has(id)) count++;
  return count;
}
