import { withoutRequirements, type Term } from '../../kube/index.js';
import { backingsOf, CLAIMS, nodesReaching, type Backing, type PodRecord, type View } from '../../view/index.js';
import { AFFINITY_FIELD, clip, eviction, type Eviction } from '../kit.js';
import { RECORD, type PinRecord, type Settings } from './declarations.js';
import { describeNodes } from './local-claims.js';
import { isOwnRecord } from './pin.js';

/** Finds a waiting pod that was pinned for a claim that is gone, or whose volume is now where the pin forbids. */
export function findStalePin(pod: PodRecord, view: View, config: Settings): Eviction | undefined {
  const { name, namespace, patched } = pod;
  const record = RECORD.parse(patched?.record);
  const backings = backingsOf(view, pod);
  if (!patched || !record || !isOwnRecord(record, backings, patched.terms)) return undefined;

  const gone = record.claims.find(({ claim }) => !view.get(CLAIMS, claim, namespace));
  const cause = gone ? `claim ${clip(gone.claim)}, which is gone` : describeMove(record, patched.terms, backings, view);
  if (cause === undefined) return undefined;
  const text = `pod ${name} was pinned for ${cause}, and cannot follow.`;
  const remedy = 'Delete the pod, and create it again without the pin if nothing else does.';
  return {
    obstacle: config.localVolume.evictStalePins ? undefined : '`evictStalePins` is off',
    evicted: eviction('local-volume/evicted', `evicted the unscheduled pod ${name}: it was pinned for ${cause}.`),
    // Without its claim the pod would wait anyway.
    notEvicted: gone ? undefined : { id: 'local-volume/stale-pin', text, remedy, field: AFFINITY_FIELD },
  };
}

/** Describes the claim whose volume has moved, if the pin keeps the pod from a node that it could use now. */
function describeMove(
  { claims, added }: PinRecord,
  terms: readonly Term[],
  backings: Backing[],
  { nodes }: View,
): string | undefined {
  // A volume that is being recreated may come back where it was.
  if (backings.some(({ claim, volume }) => claim?.volumeName !== undefined && !volume)) return undefined;
  const allowed = nodes.meeting([withoutRequirements(terms, added)]);
  const forbidden = nodesReaching(backings, nodes, allowed).without(nodes.matching(terms));
  if (forbidden.isEmpty) return undefined;
  const replaced = claims.find(({ volume }) => !backings.some(({ claim }) => claim?.volumeName === volume));
  return replaced
    ? `claim ${clip(replaced.claim)}, which no longer has volume ${clip(replaced.volume)}`
    : `claim ${clip(claims[0]?.claim ?? '')}, whose volume can now be used on ${describeNodes(forbidden, nodes)}`;
}
