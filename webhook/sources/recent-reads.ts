import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Evidence, LiveRecords } from '../engine/index.js';
import { objectKey } from '../kube/index.js';
import { CLAIMS, NAMESPACES, type Kind, type View } from '../view/index.js';

const MAX_REMEMBERED = 10_000;
/** The longest key that a claim can have. */
const MAX_KEY_LENGTH = 63 + 1 + 253;

/**
 * Lets a repeated denial skip its live reads. It caches no response, only that the view matched a recent read, so any
 * later watch event takes effect at once. Skipping starts after the second matching read, so that a user who is denied
 * once and fixes the cause always gets a fresh read.
 */
export class RecentReads {
  /** For each object whose recent live read matched the view, until when further reads are skipped. */
  private readonly agreed: LRUCache<string, { record: unknown; until: number }>;
  private discovery?: { kinds: readonly Kind[]; served: Promise<Kind[]>; until: number };

  constructor(private readonly forMs: number) {
    this.agreed = new LRUCache({ max: MAX_REMEMBERED, ttl: forMs * 5 });
  }

  note(records: LiveRecords, view: View): void {
    const read = [...records].flatMap(([kind, byKey]) => Array.from(byKey, ([key, record]) => ({ kind, key, record })));
    if (!read.every(({ kind, key, record }) => isDeepStrictEqual(record, view.get(kind, key)))) return;
    for (const { kind, key } of read.filter((each) => each.key.length <= MAX_KEY_LENGTH)) {
      const name = `${kind.kind} ${key}`;
      const [record, last] = [view.get(kind, key), this.agreed.get(name)];
      const isRepeat = last !== undefined && last.record === record;
      this.agreed.set(name, { record, until: isRepeat ? performance.now() + this.forMs : 0 });
    }
  }

  stillToRead(wanted: Evidence): Evidence {
    const { namespace, claimNames, withNamespace } = wanted;
    const isDue = ({ kind }: Kind, key: string): boolean =>
      (this.agreed.get(`${kind} ${key}`)?.until ?? 0) <= performance.now();
    return {
      ...wanted,
      claimNames: claimNames.filter((name) => isDue(CLAIMS, objectKey({ namespace, name }))),
      withNamespace: withNamespace && isDue(NAMESPACES, namespace),
    };
  }

  /** Those of the kinds that the cluster serves, by a shared discovery request. A failure is shared too. */
  async served(kinds: readonly Kind[], discover: () => Promise<Kind[]>): Promise<Kind[]> {
    const { discovery: last } = this;
    const isUsable = last && performance.now() < last.until && kinds.every((kind) => last.kinds.includes(kind));
    const discovery = isUsable ? last : { kinds, served: discover(), until: performance.now() + this.forMs / 2 };
    this.discovery = discovery;
    return (await discovery.served).filter((kind) => kinds.includes(kind));
  }
}
