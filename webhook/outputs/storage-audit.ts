import type { Sized, StorageAudit } from '../commands/storage-audit.js';
import { formatBytes } from '../kube/index.js';
import { clip, count, someOf, type Section } from '../rules/index.js';

export function storageSections(audit: StorageAudit): Section[] {
  const { brokenStorage, releasedVolumes, unusedClaims = [], scaledDownClaims, defaultClasses } = audit;
  const total = (all: Sized[]): string => formatBytes(all.reduce((sum, { bytes }) => sum + bytes, 0));
  const broken = brokenStorage.map(
    ({ kind, name, size, state, cause }) =>
      `${kind === 'PersistentVolume' ? 'pv' : 'pvc'} ${name} (${size})${cause ? `: ${cause.text} [${cause.id}]` : ` ${state}.`}`,
  );
  const [newest = ''] = defaultClasses;
  const defaults = `The StorageClasses ${someOf(defaultClasses, 5)} are all marked as the default. A claim that names no class gets the newest, ${clip(newest)}.`;
  const kept =
    scaledDownClaims.length > 0
      ? [
          `StatefulSets keep ${count(scaledDownClaims.length, 'claim')} (${total(scaledDownClaims)}) for replicas that were scaled down. -o json lists them.`,
        ]
      : [];
  return [
    {
      title: 'Broken claims and volumes',
      blocks: [
        {
          items: broken,
          remedy: 'For the next step, run: stowage explain pvc/NAME -n NAMESPACE, or stowage explain pv/NAME',
        },
        {
          items: defaultClasses.length > 1 ? [defaults] : [],
          remedy: 'Remove the annotation storageclass.kubernetes.io/is-default-class from all but one.',
        },
      ],
    },
    {
      title: 'Idle storage',
      isOptional: audit.unusedClaims ? undefined : true,
      blocks: [
        {
          header: ['RELEASED VOLUME', 'SIZE', 'DATA OF CLAIM'],
          rows: releasedVolumes.map(({ name, size, claim }) => [name, size, claim]),
          remedy: `${total(releasedVolumes)} in all. For the steps that get the data back, run: stowage explain pv/NAME`,
        },
        {
          header: ['UNUSED CLAIM', 'SIZE', 'CLASS', 'RECLAIM'],
          rows: unusedClaims.map(({ name, size, className, reclaimPolicy = '-' }) => [
            name,
            size,
            className || '-',
            reclaimPolicy,
          ]),
          remedy: `${total(unusedClaims)} in all. No pod or workload that Stowage knows names them, but a pipeline or an operator may. Under Delete, deleting a claim erases its data.`,
        },
        { items: kept },
      ],
    },
  ];
}
