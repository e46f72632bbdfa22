// Measures how many volumes a node had when it refused one more. A count that is too low leaves pods Pending, and one
// that is too high only misses a full node, so uncertain cases round up.
import { ATTACHMENTS, CLAIMS, holdersOf, PODS, VOLUMES } from '../../view/index.js';
import type { Attachment, PodRecord, View } from '../../view/index.js';
import { hasNodeFullError, refusalOf } from './full-node-errors.js';

/** Time for a refused attach to succeed after all, which disproves the count. */
const STANDS_FOR_MS = 30_000;
/** external-attacher retries at least every five minutes. */
const LONGEST_RETRY_MS = 6 * 60_000;
/** Allows for the attacher's clock, and for a watch that is behind. */
const FRESH_FOR_MS = 60_000;
/** A call that began before a detach ended may report its error this much later. */
const CALL_TAKES_MS = 15_000;

export interface Measurement {
  nodeName: string;
  driver: string;
  /** The node had this many volumes when it refused another. */
  count: number;
}

/** A measurement that waits for the attaches that had no result yet when the node refused one. */
interface Pending extends Measurement {
  since: number;
  /** A lower bound: an error stated this limit, or the node had this many just before a detach. */
  atLeast: number;
  /** By name. An attach with an old error is either being retried, and holds a slot, or waits for its retry. */
  undecided: Map<string, 'in flight' | 'old error'>;
  hasFreedSlot: boolean;
}

/** Sees each change of an attachment in the order of the watch, which tells a fresh error from an old one. */
export class Measurements {
  // All three are by node and driver.
  private readonly pending = new Map<string, Pending>();
  /** The attachments that were refused since a slot last came free. */
  private readonly refused = new Map<string, Set<string>>();
  private readonly beforeDetach = new Map<string, { count: number; at: number }>();

  constructor(private readonly view: View) {}

  observe(before: Attachment | undefined, after: Attachment | undefined): void {
    // An attachment is created with no status, so one that comes with an error was listed, and the error is old.
    if (!before) return;
    const key = `${before.nodeName} ${before.driver}`;
    if (!after) this.noteRemoved(key, before);
    else if (after.isAttached) this.noteAttached(key, after);
    else if (this.isFreshRefusal(before, after)) this.noteRefused(key, after);
  }

  collect(): Measurement[] {
    const now = this.view.now();
    for (const [key, { at }] of this.beforeDetach) if (now - at > CALL_TAKES_MS) this.beforeDetach.delete(key);
    return [...this.pending].flatMap(([key, { nodeName, driver, count, atLeast, since, undecided }]) => {
      if (now - since < (undecided.size > 0 ? LONGEST_RETRY_MS : STANDS_FOR_MS)) return [];
      this.pending.delete(key);
      return { nodeName, driver, count: Math.max(count + undecided.size, atLeast) };
    });
  }

  private isFreshRefusal(before: Attachment, after: Attachment): boolean {
    const { message, at } = after.attachError ?? {};
    const wasWritten = message !== before.attachError?.message || at !== before.attachError?.at;
    const isRecent = at === undefined || this.view.now() - at < FRESH_FOR_MS;
    return wasWritten && isRecent && hasNodeFullError(after, this.view);
  }

  private noteRefused(key: string, attachment: Attachment): void {
    const refused = (this.refused.get(key) ?? new Set()).add(attachment.name);
    this.refused.set(key, refused);
    const isEvidence = podsWaitingFor(attachment, this.view).length > 0;
    const pending = this.pending.get(key) ?? (isEvidence ? this.start(key, attachment, refused) : undefined);
    if (!pending) return;
    pending.undecided.delete(attachment.name);
    pending.atLeast = Math.max(pending.atLeast, refusalOf(attachment, this.view)?.stated ?? 0);
  }

  private start(key: string, { nodeName, driver }: Attachment, refused: ReadonlySet<string>): Pending {
    const all = attachmentsOn(this.view, nodeName, driver);
    const undecided = all.filter(({ name, isAttached }) => !isAttached && !refused.has(name));
    const pending: Pending = {
      nodeName,
      driver,
      count: all.filter(({ isAttached }) => isAttached).length,
      since: this.view.now(),
      atLeast: this.beforeDetach.get(key)?.count ?? 0,
      undecided: new Map(
        undecided.map((each) => [each.name, hasNodeFullError(each, this.view) ? 'old error' : 'in flight']),
      ),
      hasFreedSlot: false,
    };
    this.pending.set(key, pending);
    return pending;
  }

  private noteAttached(key: string, { name, nodeName, driver }: Attachment): void {
    this.forgetRefusal(key, name);
    const pending = this.pending.get(key);
    if (!pending) return;
    const state = pending.undecided.get(name);
    pending.undecided.delete(name);
    if (state === 'in flight' || (state === 'old error' && !pending.hasFreedSlot)) pending.count++;
    const isDisproved = countAttached(this.view, nodeName, driver) > Math.max(pending.count, pending.atLeast);
    if (isDisproved) this.pending.delete(key);
  }

  private noteRemoved(key: string, removed: Attachment): void {
    const { name, nodeName, driver, isAttached } = removed;
    const pending = this.pending.get(key);
    const state = pending?.undecided.get(name);
    pending?.undecided.delete(name);
    if (pending && state === 'in flight') pending.count++;
    // There is no way left to tell whether it held a slot, so drop the measurement.
    if (state === 'old error') this.pending.delete(key);
    this.forgetRefusal(key, name);
    if (hasNodeFullError(removed, this.view)) return;

    if (pending) pending.hasFreedSlot = true;
    this.refused.delete(key);
    const count = attachmentsOn(this.view, nodeName, driver).filter((each) => each.isAttached).length;
    const earlier = this.beforeDetach.get(key)?.count ?? 0;
    this.beforeDetach.set(key, { count: Math.max(count + (isAttached ? 1 : 0), earlier), at: this.view.now() });
  }

  private forgetRefusal(key: string, name: string): void {
    const refused = this.refused.get(key);
    if (refused?.delete(name) && refused.size === 0) this.refused.delete(key);
  }
}

function attachmentsOn(view: View, nodeName: string, driver: string): Attachment[] {
  return [...view.where(ATTACHMENTS, 'node', nodeName)].filter((each) => each.driver === driver);
}

/** Leaves out volumes that are being detached, which the cloud may already have released. */
export function countAttached(view: View, nodeName: string, driver: string): number {
  return attachmentsOn(view, nodeName, driver).filter(({ isAttached, deletedAt }) => isAttached && !deletedAt).length;
}

export function podsWaitingFor({ nodeName, driver, volumeName, deletedAt }: Attachment, view: View): PodRecord[] {
  if (deletedAt !== undefined) return [];
  const claim = view.get(CLAIMS, view.get(VOLUMES, volumeName ?? '')?.claimKey ?? '');
  const users =
    volumeName === undefined
      ? [...view.where(PODS, 'node', nodeName)].filter((pod) => pod.inlineDisks.some((disk) => disk.driver === driver))
      : claim && holdersOf(view, claim.namespace, claim.name);
  return users?.filter((pod) => pod.nodeName === nodeName && !pod.isRunning && !pod.isTerminating) ?? [];
}
