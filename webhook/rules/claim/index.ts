import { deviceNames, isSameType, mountedNames, typeOf } from '../../kube/index.js';
import { findPlacement, type PoolSettings } from '../../placement/index.js';
import { CLAIMS, type Backing } from '../../view/index.js';
import { STATEFUL_SET } from '../../workloads/index.js';
import { describeClaim, inClaims, type Change, type Context, type Found, type Rule } from '../kit.js';
import { FINDINGS, type Finding, type Subject } from './declarations.js';
import { checkNamedVolume } from './named-volume.js';
import { checkAccessMode, checkCapacity, checkNeedsNode } from './provisioned.js';
import { QUOTA } from './quota.js';
import { refusedClaimChange } from './refused-claim.js';
import { refusedTemplateChange } from './refused-template.js';
import { isUnbound, type Requests } from './requests.js';
import { checkSources } from './source.js';
import { checkStatic } from './static.js';

export const claim: Rule<PoolSettings> = {
  name: 'claim',
  findings: FINDINGS,
  checks: [
    { pod: checkVolumeMode },
    { pod: checkPodsClaims, claim: checkLoneClaim },
    {
      pod: (subject) => subject.volumes.map((each) => (each.isPlanned ? undefined : checkNamedVolume(each, subject))),
      claim: checkNamedVolume,
    },
    QUOTA,
    { change: checkChange },
  ],
};

function checkPodsClaims(subject: Subject): Found {
  const { pod, volumes, view, toCreate } = subject;
  const claims = volumes.filter(isUnbound).map((each) => ({ ...each, copies: each.isPlanned ? toCreate : 1 }));
  const placement = pod.spec.nodeName ? undefined : () => findPlacement(subject);
  return checkRequests({ claims, view, placement, locate: (names) => inClaims(subject, names) });
}

function checkLoneClaim(backing: Backing, { view }: Context<PoolSettings>): Found {
  const claims = isUnbound(backing) ? [{ ...backing, copies: 1 }] : [];
  return checkRequests({
    claims,
    view,
    locate: (names, field) => ({ field: field ? ['spec', field] : ['spec'], evidence: { claims: names } }),
  });
}

function checkRequests(requests: Requests): Found {
  const checks = [checkStatic, checkAccessMode, checkNeedsNode, checkCapacity, checkSources];
  return requests.claims.length > 0 ? checks.map((check) => check(requests)) : [];
}

function checkChange(change: Change, context: Context<object>): Found {
  const type = typeOf(change.stored);
  if (isSameType(type, CLAIMS)) return refusedClaimChange(change, context);
  return isSameType(type, STATEFUL_SET) ? refusedTemplateChange(change, context) : undefined;
}

function checkVolumeMode({ pod, volumes }: Subject): Finding | undefined {
  const devices = deviceNames(pod);
  let mounted: Set<string> | undefined;
  for (const resolved of volumes) {
    const { claim, volume, entry } = resolved;
    // The kubelet uses the volume's mode, and a claim that is being deleted may be recreated with another.
    if (!claim || claim.isTerminating || (claim.volumeName !== undefined && !volume)) continue;
    const { isBlock } = volume ?? claim;
    if (!(isBlock ? (mounted ??= mountedNames(pod)) : devices).has(entry.name)) continue;
    const [mode, other, wrong, right] = isBlock
      ? ['Block', 'Filesystem', 'volumeMounts', 'volumeDevices']
      : ['Filesystem', 'Block', 'volumeDevices', 'volumeMounts'];
    return {
      id: 'claim/volume-mode',
      text: `${describeClaim(resolved)} has volumeMode ${mode}, but is under ${wrong}, so the kubelet will not start the pod.`,
      remedy: `List it under ${right}, or use a ${other} claim.`,
      about: entry.name,
      ...inClaims({ pod }, [claim.name]),
      restsOn: [CLAIMS],
    };
  }
  return undefined;
}
