// How the PersistentVolume controller matches a claim with a volume that exists.
import { allMatch, exactQuantity } from '../kube/index.js';
import { VOLUMES, type Backing, type Claim, type View, type Volume } from '../view/index.js';
import { clip, describeRequirement } from './wording.js';

export const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

/** A class with more free volumes is a stock of them, and none is meant for one claim. */
const MAX_CANDIDATES = 32;

export interface Difference {
  /** The field of the claim. */
  field: 'storageClassName' | 'resources' | 'accessModes' | 'volumeMode' | 'volumeAttributesClassName' | 'selector';
  /** A clause about the volume. */
  text: string;
  /** The controller overlooks it in a volume whose claimRef names the claim. */
  bindsIfReserved?: true;
}

const describeClass = (name: string): string => (name ? `the class ${clip(name)}` : 'no class');
const modeOf = ({ isBlock }: Claim | Volume): string => (isBlock ? 'Block' : 'Filesystem');

/** Why an unused or Released volume does not suit the claim. `className` is the claim's, after the default. */
export function differencesBetween(claim: Claim, volume: Volume, className = claim.className ?? ''): Difference[] {
  const { className: offered = className, details } = volume.offer ?? volume.formerOffer ?? {};
  const { labels = [], attributesClass = '' } = claim.wants ?? {};
  const lackedMode = claim.accessModes.find((mode) => !volume.accessModes.includes(mode));
  const unmet = details && labels.find((each) => !allMatch([each], details.labels));
  const differences: (Difference | false | undefined)[] = [
    offered !== className && {
      field: 'storageClassName',
      text: `it has ${describeClass(offered)}, and the claim has ${describeClass(className)}`,
      bindsIfReserved: true,
    },
    volume.bytes < claim.bytes && {
      field: 'resources',
      text: `it has ${exactQuantity(volume.bytes)}, and the claim asks for ${exactQuantity(claim.bytes)}`,
    },
    lackedMode !== undefined && { field: 'accessModes', text: `it lacks the access mode ${clip(lackedMode)}` },
    volume.isBlock !== claim.isBlock && {
      field: 'volumeMode',
      text: `its volumeMode is ${modeOf(volume)}, and the claim's is ${modeOf(claim)}`,
    },
    details &&
      details.attributesClass !== attributesClass && {
        field: 'volumeAttributesClassName',
        text: "its volumeAttributesClassName is not the claim's",
      },
    unmet && {
      field: 'selector',
      text: `its labels do not meet the claim's selector ${describeRequirement(unmet)}`,
      bindsIfReserved: true,
    },
  ];
  return differences.filter((each) => each !== false && each !== undefined);
}

/** Whether the claim gets the volume once the volume's claimRef names it. */
export function bindsIfReserved(claim: Claim, volume: Volume): boolean {
  return differencesBetween(claim, volume).every((each) => each.bindsIfReserved);
}

/** The claim's volume or, while it has none, the only free one that suits it, which it then gets. */
export function volumeOrSoleMatch({ claim, volume, storageClass }: Backing, view: View): Volume | undefined {
  if (!claim || claim.volumeName !== undefined) return volume;
  const className = storageClass?.name ?? claim.className ?? '';
  const free = view.where(VOLUMES, 'availableInClass', className);
  if (free.size === 0 || free.size > MAX_CANDIDATES) return undefined;
  const [only, other] = [...free].filter((each) => differencesBetween(claim, each, className).length === 0);
  return other ? undefined : only;
}
