import { deviceNames, usedNames, type Pod, type PodVolume } from '../../kube/index.js';
import { findPlacement } from '../../placement/index.js';
import { groupBy, remember } from '../../util.js';
import type { Node, Volume } from '../../view/index.js';
import { clip, inClaims, nameAll, named, VOLUMES_FIELD, type Edit } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

/** Until this version the kubelet keeps one name for each volume of a pod, and waits for ever for the other. */
const FIXED_IN = 35;
const hasFix = ({ kubeletMinor = 0 }: Node): boolean => kubeletMinor >= FIXED_IN;

export function checkListedTwice(subject: Subject): Finding | undefined {
  const { pod, volumes, view } = subject;
  if (new Set(volumes.map(({ claimName }) => claimName)).size === volumes.length) return undefined;
  const used = usedNames(pod);
  const claimed = volumes.filter(({ entry }) => entry.persistentVolumeClaim && used.has(entry.name));
  const same = groupBy(claimed, ({ claimName }) => claimName).find(({ length }) => length > 1);
  if (!same) return undefined;

  const fixed = view.nodes.passing(hasFix);
  if (!fixed.isEmpty && findPlacement(subject).nodes.without(fixed).isEmpty) return undefined;
  const [{ claimName = '' }] = same;
  const names = same.map(({ entry }) => entry.name);
  return {
    id: 'sharing/listed-twice',
    text: `${named('volume', names)} are ${names.length === 2 ? 'both' : 'all'} claim ${clip(claimName)}, and a kubelet before 1.${FIXED_IN} then never finishes mounting them.`,
    remedy: 'List the claim once, and mount that volume twice.',
    ...inClaims(subject, [claimName]),
    edits: editsToMerge(
      same.map(({ entry }) => entry),
      pod,
    ),
  };
}

/** Mounts the first volume wherever the others were. That is the same only if all are alike, and none is a device. */
function editsToMerge([kept, ...others]: PodVolume[], pod: Pod): Edit[] | undefined {
  const isReadOnly = (each?: PodVolume): boolean => each?.persistentVolumeClaim?.readOnly ?? false;
  if (!kept || others.some((each) => isReadOnly(each) !== isReadOnly(kept) || deviceNames(pod).has(each.name)))
    return undefined;
  const renames = (['initContainers', 'containers'] as const).flatMap((list) =>
    (pod.spec[list] ?? []).flatMap(({ volumeMounts = [] }, container) =>
      volumeMounts.flatMap(({ name }, mount) =>
        others.some((each) => each.name === name)
          ? { field: ['spec', list, container, 'volumeMounts', mount, 'name'], value: kept.name }
          : [],
      ),
    ),
  );
  // From the last, so that no removal moves the next one.
  const removals = others
    .toReversed()
    .map((each) => ({ field: [...VOLUMES_FIELD, pod.spec.volumes?.indexOf(each) ?? -1] }));
  return [...renames, ...removals];
}

/** The kubelet tells CSI volumes apart by their driver and handle, and not by their names. */
export function checkSameHandle(subject: Subject): Finding | undefined {
  const seen = new Map<string, Volume>();
  for (const { volume, entry, claimName = '' } of subject.volumes.length > 1 ? subject.volumes : []) {
    if (!volume?.disk || volume.isInTree) continue;
    const other = remember(seen, `${volume.disk.driver}^${volume.disk.id}`, () => volume);
    if (other === volume || !usedNames(subject.pod).has(entry.name)) continue;
    return {
      id: 'sharing/same-handle',
      text: `${nameAll('PersistentVolume', [other, volume])} have the same volumeHandle ${clip(volume.disk.id)}, so the kubelet mounts only one of them.`,
      remedy:
        'Give each its own volumeHandle, such as one that ends in its folder. Or use one claim, with a subPath for each mount.',
      ...inClaims(subject, [claimName]),
    };
  }
  return undefined;
}
