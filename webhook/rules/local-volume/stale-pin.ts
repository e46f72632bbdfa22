import { isEmptyTerm, namesNodes } from '../../cluster/nodes/selectors.js';
import type { PlacedPod } from '../../cluster/records/pod.js';
import type { ClusterView } from '../../cluster/view.js';
import { filterTerm } from '../affinity.js';
import type { Finding } from '../rule.js';
import { clip } from '../wording.js';

/** Finds an unscheduled pod that a controller would replace, pinned for a claim that is gone or has another volume. */
export function findStalePin(pod: PlacedPod, view: ClusterView): Finding | undefined {
  const { pin, namespace, nodeName, workload, claimNames } = pod;
  if (!pin || nodeName || !workload || isEmptyTerm(filterTerm(pin.added, namesNodes))) return undefined;
  for (const { claim: name, volume } of pin.claims) {
    const claim = view.claim(namespace, name);
    if (!claimNames.includes(name) || claim?.volumeName === volume) continue;
    return {
      id: 'local-volume/evicted',
      text: `evicted the unscheduled pod ${pod.name}: it was pinned for claim ${clip(name)}, which ${claim ? `no longer has volume ${clip(volume)}` : 'is gone'}.`,
      remedy: 'Its controller will replace it.',
    };
  }
  return undefined;
}
