// The snapshot, claim or other object that a new claim is to be filled from.
import { exactQuantity, isSameType } from '../../kube/index.js';
import { CLAIMS, isUnknown, VOLUME_SNAPSHOTS } from '../../view/index.js';
import type { Claim, Kind, View, VolumeSnapshot } from '../../view/index.js';
import { clip, look, LOOK, NEVER, quoteMessage, REPLACES_CLAIM, stepsOf, type Finding } from '../kit.js';

type SourceFinding = Omit<Finding, 'field'>;
type Source = NonNullable<Claim['source']>;

/** Undefined if the claim has no source, or its source is not what it waits for, or cannot be seen. */
export function checkSource(claim: Claim, view: View): SourceFinding | undefined {
  const { source } = claim;
  if (!source) return undefined;
  const kind: Kind | undefined = [CLAIMS, VOLUME_SNAPSHOTS].find((each) => isSameType(each, source));
  if (!kind) return waitsForPopulator(claim, source);
  const from = `claim ${clip(claim.name)} is to be filled from ${kind === CLAIMS ? 'claim' : kind.kind} ${clip(source.name)}`;
  const [snapshot, original] = [
    view.get(VOLUME_SNAPSHOTS, source.name, source.namespace),
    view.get(CLAIMS, source.name, source.namespace),
  ];
  const found = kind === CLAIMS ? original : snapshot;
  if (!found && isUnknown(view, kind, source.namespace)) return undefined;
  if (!found || found.isTerminating) {
    return {
      id: 'stuck/provisioning-failed',
      text: `${from}, which ${found ? 'is being deleted' : 'does not exist'}.`,
      remedy: `Create that ${kind.kind} in the namespace ${clip(source.namespace)}. Or create the claim again with another source, since that field is immutable.`,
      clears: `Only when the ${kind.kind} exists.`,
      risk: REPLACES_CLAIM,
    };
  }
  const needed = (kind === CLAIMS ? original?.bytes : snapshot?.restoreBytes) ?? 0;
  if (needed > claim.bytes) {
    return {
      id: 'stuck/provisioning-failed',
      text: `${from}, which has ${exactQuantity(needed)}, and asks for only ${exactQuantity(claim.bytes)}.`,
      remedy: `Delete the claim, and create it again with at least ${exactQuantity(needed)}.`,
      clears: NEVER,
      risk: REPLACES_CLAIM,
    };
  }
  if (kind !== CLAIMS) return snapshot && waitsForSnapshot(from, snapshot);
  if (original?.volumeName !== undefined) return undefined;
  const remedy = 'Find out why that claim is not bound.';
  const steps = [look(remedy, LOOK.explainClaim, { namespace: source.namespace, claim: source.name })];
  return { id: 'stuck/waits-for-source', text: `${from}, which is not bound.`, remedy, steps };
}

function waitsForSnapshot(
  from: string,
  { name, namespace, isReady, error }: VolumeSnapshot,
): SourceFinding | undefined {
  if (isReady) return undefined;
  const remedy =
    error === undefined
      ? "A large snapshot can take hours. If it makes no progress, check that the snapshot controller and the driver's snapshotter are running."
      : 'The snapshot controller keeps trying, so fix what the snapshot lacks. Or create the claim again from a snapshot that is ready.';
  return {
    id: 'stuck/waits-for-source',
    text: `${from}, which ${error === undefined ? 'is not ready' : `has failed: ${quoteMessage(error)}`}.`,
    error,
    remedy,
    ...(error !== undefined && { clears: 'Only if that error is a passing one.' }),
    steps: stepsOf(
      error === undefined && look(remedy, LOOK.controllers, { sidecar: 'snapshot' }),
      look(error === undefined ? "Read the snapshot's Events." : remedy, LOOK.snapshot, { namespace, snapshot: name }),
    ),
  };
}

/** A provisioner leaves such a claim alone. Nothing shows whether a populator is at work. */
function waitsForPopulator(claim: Claim, { group, kind, name }: Source): SourceFinding {
  const remedy = `Check that a volume populator for ${clip(kind)} is installed and running, and that ${clip(kind)} ${clip(name)} exists.`;
  return {
    id: 'stuck/waits-for-source',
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
