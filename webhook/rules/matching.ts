// How the PersistentVolume controller matches a claim with a volume that exists.
import { allMatch, exactQuantity } from '../kube/index.js';
import type { Claim, Volume } from '../view/index.js';
import { clip, describeRequirement } from './wording.js';

export const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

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
