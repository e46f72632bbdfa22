import { referenceOf } from '../../kube/index.js';
import { CLAIMS, CSI_NODES, eventsAbout, isUnknown, type Backing, type View } from '../../view/index.js';
import { clip, define, inObject, LOOK, NO_RISK, quoteMessage, RANK, type Check, type Finding } from '../kit.js';

export const PROVISIONING: Check = {
  findings: {
    'stuck/provisioning-failed': define.cause('The driver fails to make a volume', {
      rank: RANK.notProvisioned,
      clears: 'Only if that error is a passing one. The driver keeps trying.',
      command: LOOK.claim,
      risk: NO_RISK,
    }),
    'stuck/not-provisioned': define.cause('A claim waits for its provisioner', {
      rank: RANK.notProvisioned,
      certainty: 'likely',
      clears: 'Yes, if the provisioner is running.',
      command: LOOK.claim,
      risk: NO_RISK,
    }),
  },
  waitingPod: ({ pod, volumes, view }) =>
    volumes.map((each) => (each.isPlanned ? undefined : unprovisioned(each, view, !!pod.spec.nodeName))),
  claim: (backing, { view }) => unprovisioned(backing, view, false),
};

function unprovisioned({ claim, storageClass }: Backing, view: View, hasPlacedPod: boolean): Finding | undefined {
  if (!claim || claim.volumeName !== undefined || !storageClass) return undefined;
  const { driver, provisioner, waitsForConsumer } = storageClass;
  const where = { ...inObject(CLAIMS, claim, []), evidence: { claims: [claim.name] } };
  const failure = eventsAbout(view, referenceOf(CLAIMS, claim.name, claim.namespace)).find(
    ({ reason }) => reason === 'ProvisioningFailed',
  );
  if (failure) {
    const text = `${clip(driver ?? provisioner)} fails to provision claim ${clip(claim.name)}: ${quoteMessage(failure.message)}.`;
    return { id: 'stuck/provisioning-failed', text, remedy: 'Mend what that error names.', ...where };
  }
  if (waitsForConsumer && claim.selectedNode === undefined && !hasPlacedPod) return undefined;
  const isAbsent = driver !== undefined && view.nodes.withDriver(driver).isEmpty && !isUnknown(view, CSI_NODES);
  const text = `claim ${clip(claim.name)} waits for ${clip(driver ?? provisioner)} to make its volume${isAbsent ? ', and no node has a driver of that name' : ''}.`;
  const remedy = 'Check that the provisioner is installed and running, and read its log.';
  return { id: 'stuck/not-provisioned', text, remedy, ...where };
}
