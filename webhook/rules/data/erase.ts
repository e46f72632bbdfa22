import { formatBytes } from '../../kube/index.js';
import { holdersOf, ownsItsVolume, type Backing, type Claim } from '../../view/index.js';
import {
  CHANGE,
  clip,
  define,
  fill,
  isErasedWithClaim,
  nameAll,
  NO_PROVISIONER,
  type Check,
  type Finding,
} from '../kit.js';

/** With a longer name, a warning would have no room for the whole command. */
const MAX_NAME_IN_COMMAND = 80;

export const ERASE: Check = {
  findings: { 'data/erase': define.warning('Deleting the claim erases its volume') },
  deletedClaim(backing, { view, namespace }, { isDryRun, mayExist }) {
    if (mayExist && !backing.volume) return erasedIfBound(backing);
    if (!ownsItsVolume(backing) || backing.claim.podUid !== undefined) return undefined;
    const { claim, volume } = backing;
    const holders = holdersOf(view, namespace, claim.name);
    // With no pod the data goes at once, and a warning would come too late.
    if (!isErasedWithClaim(volume) || (holders.length === 0 && !isDryRun)) return undefined;
    const when =
      holders.length > 0 ? `when ${nameAll('pod', holders)} next ${holders.length > 1 ? 'stop' : 'stops'}` : 'at once';
    const action =
      volume.name.length > MAX_NAME_IN_COMMAND
        ? "set the volume's reclaim policy to Retain"
        : `run \`${fill(CHANGE.retain, { volumes: [volume] })}\``;
    return {
      id: 'data/erase',
      text: `deleting claim ${clip(claim.name)} erases its ${formatBytes(volume.bytes)} volume ${when}, since the reclaim policy is ${clip(volume.reclaimPolicy ?? '')}.`,
      remedy: isDryRun
        ? `To keep the data, first ${action}.`
        : `To keep the data, ${action} now, and then \`stowage explain\` on the claim.`,
      about: claim.name,
      field: [],
      evidence: { claims: [claim.name] },
    };
  },
};

/** A provisioned volume gets the policy of its class, which is Delete unless the class says otherwise. */
function erasedIfBound({ claim, storageClass }: Backing & { claim: Claim }): Finding | undefined {
  const isStatic =
    claim.className === '' || claim.volumeName !== undefined || storageClass?.provisioner === NO_PROVISIONER;
  if (isStatic || storageClass?.reclaimPolicy === 'Retain') return undefined;
  const why = storageClass?.reclaimPolicy
    ? `since the reclaim policy of class ${clip(storageClass.name)} is Delete`
    : 'unless its reclaim policy is Retain';
  return {
    id: 'data/erase',
    certainty: 'likely',
    text: `deleting claim ${clip(claim.name)} erases its volume, ${why}.`,
    remedy: "To keep the data, first set the volume's reclaim policy to Retain.",
    about: claim.name,
    field: [],
    evidence: { claims: [claim.name] },
  };
}
