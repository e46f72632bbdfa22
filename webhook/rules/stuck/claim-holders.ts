// What keeps a deleted claim from going: pods, and the finalizers of other controllers.
import { objectKey } from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, FINISHED_PODS, holdersOf, VOLUME_SNAPSHOTS } from '../../view/index.js';
import type { Claim, FinishedPod, PodRecord, View, VolumeSnapshot } from '../../view/index.js';
import { change, CHANGE, fill, holdersTemplate, look, LOOK, stepsOf, type Command, type Step } from '../kit.js';
import { clip, nameAll, named, sentenceList } from '../wording.js';
import { isUnreachable } from './down-node.js';

/** Kubernetes removes this one itself, once no pod has the claim. */
export const POD_PROTECTION = 'kubernetes.io/pvc-protection';
const SNAPSHOT_PROTECTION = 'snapshot.storage.kubernetes.io/pvc-as-source-protection';
const CLONE_PROTECTION = 'provisioner.storage.kubernetes.io/cloning-protection';

/** A finished pod holds its claims for as long as it exists. */
export function podsHolding(claim: Claim, view: View): (PodRecord | FinishedPod)[] {
  return [...holdersOf(view, claim.namespace, claim.name), ...view.where(FINISHED_PODS, 'claim', objectKey(claim))];
}

function otherFinalizers({ progress }: Claim): string[] {
  return (progress?.finalizers ?? []).filter((each) => each !== POD_PROTECTION);
}

function snapshotsUnderWay(claim: Claim, view: View): VolumeSnapshot[] {
  if (!otherFinalizers(claim).includes(SNAPSHOT_PROTECTION)) return [];
  return [...view.where(VOLUME_SNAPSHOTS, 'claim', objectKey(claim))].filter(({ isReady }) => !isReady).sort(byName);
}

function clonesUnderWay(claim: Claim, view: View): Claim[] {
  if (!otherFinalizers(claim).includes(CLONE_PROTECTION)) return [];
  return [...view.where(CLAIMS, 'namespace', claim.namespace)]
    .filter(({ source }) => source?.kind === CLAIMS.kind && source.name === claim.name)
    .sort(byName);
}

/** Such as "It is held by pod app and finished pod backup-1." Empty if nothing that holds it can be seen. */
export function describeHolders(claim: Claim, view: View): string {
  const pods = podsHolding(claim, view);
  const [finished, active] = [pods.filter((pod) => 'finishedAt' in pod), pods.filter((pod) => !('finishedAt' in pod))];
  const [snapshots, clones] = [snapshotsUnderWay(claim, view), clonesUnderWay(claim, view)];
  const explained = [snapshots.length > 0 && SNAPSHOT_PROTECTION, clones.length > 0 && CLONE_PROTECTION];
  const finalizers = otherFinalizers(claim).filter((each) => !explained.includes(each));
  const holders = [
    active.length > 0 && nameAll('pod', active),
    finished.length > 0 && nameAll('finished pod', finished),
    snapshots.length > 0 && nameAll('the unfinished VolumeSnapshot', snapshots),
    clones.length > 0 && nameAll('the unfinished clone', clones),
    finalizers.length > 0 && named('the finalizer', finalizers),
  ].filter((each) => each !== false);
  return holders.length > 0 ? ` It is held by ${sentenceList(holders)}.` : '';
}

/** The steps after which the deletion of the claims can finish. `guards` have to succeed before anything is let go. */
export function stepsToRelease(claims: Claim[], view: View, ...guards: Command[]): Step[] {
  const { namespace = '' } = claims[0] ?? {};
  const active = claims.flatMap(({ name }) => holdersOf(view, namespace, name));
  const lostNodes = active.flatMap(({ nodeName = '' }) => (isUnreachable(nodeName, view) ? nodeName : [])).sort();
  const bare = active.filter((pod) => !pod.workload);
  const mayHavePods = claims.some(
    ({ progress }) => !progress?.finalizers.length || progress.finalizers.includes(POD_PROTECTION),
  );
  const consequence = `${active.length > 0 ? ' The app is down from here on.' : ''}${bare.length > 0 ? ` Nothing replaces ${nameAll('pod', bare)}, so have the manifest at hand to apply again.` : ''}`;
  return stepsOf(
    lostNodes.length > 0 &&
      look(
        `No pod can finish stopping on ${named('node', lostNodes)}, which is unreachable, so the next step would hang. First bring it back, or follow this command's advice.`,
        LOOK.explainNode,
        { node: lostNodes[0] ?? '' },
      ),
    mayHavePods &&
      change(
        `Delete the pods that hold the claim, finished ones too.${consequence}`,
        ...guards,
        fill(CHANGE.deleteHolders, { namespace, holders: holdersTemplate(claims) }),
      ),
    ...claims.map((claim) => stepForFinalizers(claim, view, guards)),
  );
}

function stepForFinalizers(claim: Claim, view: View, guards: Command[]): Step | undefined {
  const [{ namespace }, finalizers] = [claim, otherFinalizers(claim)];
  const [[snapshot], [clone]] = [snapshotsUnderWay(claim, view), clonesUnderWay(claim, view)];
  if (snapshot) {
    const text = `The claim goes only once VolumeSnapshot ${clip(snapshot.name)} is ready or deleted. Find out why it is not ready.`;
    return look(text, LOOK.snapshot, { namespace, snapshot: snapshot.name });
  }
  if (clone) {
    const text = `The claim goes only once its clone ${clip(clone.name)} is bound or deleted. Find out why it is not bound.`;
    return look(text, LOOK.explainClaim, { namespace, claim: clone.name });
  }
  if (finalizers.length === 0) return undefined;
  return change(
    `The controller that set ${named('the finalizer', finalizers)} should remove it. Remove it yourself only if that controller is gone, or has no copy or backup of the claim under way.`,
    ...guards,
    fill(CHANGE.dropFinalizers, { namespace, claims: [claim], patch: withoutFinalizers(finalizers) }),
  );
}

/** A strategic merge patch, which leaves the other finalizers alone. */
export function withoutFinalizers(finalizers: string[]): { json: object } {
  return { json: { metadata: { '$deleteFromPrimitiveList/finalizers': finalizers } } };
}
