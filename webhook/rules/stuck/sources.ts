// A new claim that waits for what it is to be filled from. `claim/source` is for a source that will never do.
import { isSameType } from '../../kube/index.js';
import { CLAIMS, VOLUME_SNAPSHOTS, type Claim, type View } from '../../view/index.js';
import { clip, look, LOOK, type Finding } from '../kit.js';

type Wait = Pick<Finding, 'text' | 'remedy' | 'steps' | 'clears'>;

/** Undefined if the claim has no source, or its source is not what it waits for, or cannot be seen. */
export function waitForSource(claim: Claim, view: View): Wait | undefined {
  const { source } = claim;
  if (!source) return undefined;
  const { name, namespace } = source;
  const from = `claim ${clip(claim.name)} is to be filled from`;
  if (isSameType(CLAIMS, source)) {
    const original = view.get(CLAIMS, name, namespace);
    if (!original || original.volumeName !== undefined) return undefined;
    const remedy = 'Find out why that claim is not bound.';
    const steps = [look(remedy, LOOK.explainClaim, { namespace, claim: name })];
    return { text: `${from} claim ${clip(name)}, which is not bound.`, remedy, steps };
  }
  if (!isSameType(VOLUME_SNAPSHOTS, source)) return waitForPopulator(claim, source);
  if (view.get(VOLUME_SNAPSHOTS, name, namespace)?.isReady !== false) return undefined;
  const remedy =
    "A large snapshot can take hours. If it makes no progress, check that the snapshot controller and the driver's snapshotter are running.";
  return {
    text: `${from} VolumeSnapshot ${clip(name)}, which is not ready.`,
    remedy,
    steps: [
      look(remedy, LOOK.controllers, { sidecar: 'snapshot' }),
      look("Read the snapshot's Events.", LOOK.snapshot, { namespace, snapshot: name }),
    ],
  };
}

/** A provisioner leaves such a claim alone. Nothing shows whether a populator is at work. */
function waitForPopulator(claim: Claim, { group, kind, name }: NonNullable<Claim['source']>): Wait {
  const remedy = `Check that a volume populator for ${clip(kind)} is installed and running, and that ${clip(kind)} ${clip(name)} exists.`;
  return {
    text: `claim ${clip(claim.name)} waits for a volume populator to fill it from ${clip(kind)} ${clip(name)}. The provisioner leaves such a claim alone.`,
    remedy,
    steps: [
      look(`${remedy} If this lists no ${clip(kind)}, the populator is not installed.`, LOOK.apiGroup, { group }),
      look("A populator that is at work reports in the claim's Events.", LOOK.claim, {
        namespace: claim.namespace,
        claim: claim.name,
      }),
    ],
    clears: 'Only if a populator handles that kind.',
  };
}
