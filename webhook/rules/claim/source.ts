// The snapshot or the claim that a new claim is to be filled from.
import { exactQuantity, isSameType } from '../../kube/index.js';
import { CLAIMS, VOLUME_SNAPSHOTS, type Kind } from '../../view/index.js';
import { clip, describeClaim, look, LOOK, NEVER, NO_PROVISIONER, quoteMessage } from '../kit.js';
import type { Finding } from './declarations.js';
import { hasVolume, type Request, type Requests } from './requests.js';

export function checkSources(requests: Requests): Finding | undefined {
  for (const request of requests.claims) {
    const problem = request.copies > 0 ? problemWithSource(request, requests) : undefined;
    if (problem && !hasVolume(request, requests))
      return {
        id: 'claim/source',
        ...problem,
        ...requests.locate([request.claim.name], 'dataSource'),
        restsOnClaims: true,
      };
  }
  return undefined;
}

function problemWithSource(request: Request, { view }: Requests): Omit<Finding, 'id' | 'field'> | undefined {
  const { claim, storageClass } = request;
  const { source } = claim;
  // What another namespace holds is not for this one to learn.
  if (source?.namespace !== claim.namespace || !storageClass || storageClass.provisioner === NO_PROVISIONER)
    return undefined;
  const kind: Kind | undefined = [CLAIMS, VOLUME_SNAPSHOTS].find((each) => isSameType(each, source));
  if (!kind) return undefined;
  const noun = kind === CLAIMS ? 'claim' : kind.kind;
  const from = `${describeClaim(request)} is to be filled from ${noun} ${clip(source.name)}`;
  const original = kind === CLAIMS ? view.get(CLAIMS, source.name, source.namespace) : undefined;
  const snapshot = kind === CLAIMS ? undefined : view.get(VOLUME_SNAPSHOTS, source.name, source.namespace);
  const found = original ?? snapshot;
  if (!found || found.isTerminating) {
    return {
      text: `${from}, which ${found ? 'is being deleted' : 'does not exist'}.`,
      remedy: `Create that ${noun} in the same namespace, or create the claim with another source.`,
      clears: `Only when that ${noun} exists.`,
      restsOn: found ? [] : [kind],
    };
  }
  const needed = original?.bytes ?? snapshot?.restoreBytes ?? 0;
  if (needed > claim.bytes) {
    return {
      text: `${from}, which has ${exactQuantity(needed)}, and asks for only ${exactQuantity(claim.bytes)}.`,
      remedy: `Create the claim with at least ${exactQuantity(needed)}.`,
      clears: NEVER,
    };
  }
  if (snapshot?.error === undefined || snapshot.isReady) return undefined;
  const remedy =
    'The snapshot controller keeps trying, so fix what the snapshot lacks. Or use a snapshot that is ready.';
  return {
    text: `${from}, which has failed: ${quoteMessage(snapshot.error)}.`,
    error: snapshot.error,
    remedy,
    clears: 'Only if that error is a passing one.',
    steps: [look(remedy, LOOK.snapshot, { namespace: snapshot.namespace, snapshot: snapshot.name })],
  };
}
