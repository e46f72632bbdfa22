// Claims that wait for a volume to be made.
import { CLAIMS, CSI_NODES, eventsAboutClaim, isUnknown, type Backing } from '../../view/index.js';
import { clip, define, inObject, LOOK, look, NO_PROVISIONER, NO_RISK, RANK } from '../kit.js';
import type { Check, Context, Finding } from '../kit.js';
import { explainError } from './driver-errors.js';
import { waitForSource } from './sources.js';

export const PROVISIONING: Check = {
  findings: {
    'stuck/provisioning-failed': define.cause('A volume cannot be made', {
      rank: RANK.notProvisioned,
      clears: 'Only if that error is a passing one. The driver keeps trying.',
      command: LOOK.claim,
      risk: NO_RISK,
    }),
    'stuck/waits-for-source': define.cause('A claim waits for the data that it is filled from', {
      rank: RANK.notProvisioned,
      clears: 'Yes, once its source is ready.',
      command: LOOK.claim,
      risk: NO_RISK,
    }),
    'stuck/not-provisioned': define.cause('A claim waits for its provisioner', {
      rank: RANK.provisionerSilent,
      certainty: 'likely',
      clears: 'Yes, if the provisioner is running.',
      command: LOOK.claim,
      risk: NO_RISK,
    }),
  },
  waitingPod: (subject) =>
    subject.volumes.map((each) =>
      each.isPlanned ? undefined : unprovisioned(each, subject, !!subject.pod.spec.nodeName),
    ),
  claim: (backing, context) => unprovisioned(backing, context, false),
};

function unprovisioned(
  { claim, storageClass }: Backing,
  context: Context<object>,
  hasPlacedPod: boolean,
): Finding | undefined {
  if (!claim || claim.volumeName !== undefined || !storageClass || storageClass.provisioner === NO_PROVISIONER)
    return undefined;
  const [{ view }, { driver, provisioner, waitsForConsumer }] = [context, storageClass];
  const where = { ...inObject(CLAIMS, claim, []), evidence: { claims: [claim.name] } };
  const failure = eventsAboutClaim(claim, view).find(({ reason }) => reason === 'ProvisioningFailed');
  const isDue = failure !== undefined || !waitsForConsumer || claim.selectedNode !== undefined || hasPlacedPod;
  if (!isDue) return undefined;
  const ofSource = waitForSource(claim, view);
  if (ofSource)
    return {
      id: 'stuck/waits-for-source',
      ...ofSource,
      ...where,
      field: ['spec', 'dataSourceRef'],
      error: failure?.message,
    };
  const name = clip(driver ?? provisioner);
  if (failure) {
    const site = { ...context, claim, driver: driver ?? provisioner, nodeName: claim.selectedNode, storageClass };
    const what = `${name} fails to provision claim ${clip(claim.name)}`;
    return { id: 'stuck/provisioning-failed', ...explainError('provision', what, failure.message, site), ...where };
  }
  const isAbsent = driver !== undefined && view.nodes.withDriver(driver).isEmpty && !isUnknown(view, CSI_NODES);
  const text = `claim ${clip(claim.name)} waits for ${name} to make its volume${isAbsent ? ', and no node has a driver of that name' : ''}.`;
  const remedy = `Check that the provisioner of ${name} is installed and running, and read its log.`;
  return {
    id: 'stuck/not-provisioned',
    text,
    remedy,
    steps: [look(remedy, LOOK.controllers, { sidecar: 'provisioner' })],
    ...where,
  };
}
