import { resolvePlacedPod } from '../../cluster/pod-volumes.js';
import type { PlacedPod } from '../../cluster/records/pod.js';
import type { ClusterView } from '../../cluster/view.js';
import { carries, withoutRequirements } from '../affinity.js';
import type { Finding } from '../rule.js';
import { clip } from '../wording.js';
import { describeNodes, reachOf } from './homes.js';

export interface StalePin {
  /** Completes "it was pinned for ...". */
  cause: string;
  /** Without the pin the pod could run now. Otherwise it waits for its claim either way. */
  holdsPodBack: boolean;
}

/** Finds a waiting pod that was pinned for a claim that is gone, or whose volume is now where the pin forbids. */
export function findStalePin(pod: PlacedPod, view: ClusterView): StalePin | undefined {
  const { pin, namespace, claimNames } = pod;
  const [first] = pin?.record.claims ?? [];
  if (!pin || !first) return undefined;
  const { record, terms } = pin;
  if (!carries(terms, record.added) || !record.claims.every(({ claim }) => claimNames.includes(claim)))
    return undefined;

  const gone = record.claims.find(({ claim }) => !view.claim(namespace, claim));
  if (gone) return { cause: `claim ${clip(gone.claim)}, which is gone`, holdsPodBack: false };
  const backings = resolvePlacedPod(view, pod);
  // A volume that is being recreated may come back where it was.
  if (backings.some(({ claim, volume }) => claim?.volumeName !== undefined && !volume)) return undefined;

  const unpinned = withoutRequirements(terms, record.added);
  const allowed = unpinned ? view.nodes.matching(unpinned) : view.nodes.all;
  const forbidden = allowed.and(reachOf(backings, view.nodes)).without(view.nodes.matching(terms));
  if (forbidden.isEmpty) return undefined;
  const replaced = record.claims.find(({ claim, volume }) => view.claim(namespace, claim)?.volumeName !== volume);
  const cause = replaced
    ? `claim ${clip(replaced.claim)}, which no longer has volume ${clip(replaced.volume)}`
    : `claim ${clip(first.claim)}, whose volume can now be used on ${describeNodes(forbidden, view.nodes)}`;
  return { cause, holdsPodBack: true };
}

export function evicted({ name }: PlacedPod, { cause }: StalePin): Finding {
  return {
    id: 'local-volume/evicted',
    text: `evicted the unscheduled pod ${name}: it was pinned for ${cause}.`,
    remedy: 'Its controller will replace it.',
  };
}

/** `obstacle` completes "Stowage does not evict it, as ...". */
export function stranded({ name }: PlacedPod, { cause }: StalePin, obstacle: string): Finding {
  return {
    id: 'local-volume/stale-pin',
    text: `pod ${name} was pinned for ${cause}, and cannot follow. Stowage does not evict it, as ${obstacle}.`,
    remedy: 'Delete the pod, and create it again without the pin if nothing else does.',
  };
}
