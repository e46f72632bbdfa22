// Claims that the API server refuses to create, so that no pod is made or none can start.
import { parseQuantity, type ObjectReference } from '../../kube/index.js';
import { CLAIMS, eventsAboutPod, eventsAboutWorkload, isUnknown, QUOTAS, type ObjectEvent } from '../../view/index.js';
import { change, CHANGE, fill, kubectlName, LOOK, look, stepsOf } from '../advice/commands.js';
import { describeShortfall, stepToRaise, type QuotaShortfall } from '../advice/quotas.js';
import { clip, define, NEVER, NO_RISK, quoteMessage, RANK, VOLUMES_FIELD } from '../kit.js';
import type { Check, Context, Finding } from '../kit.js';

const REFUSED_CLAIM =
  /(?:persistentvolumeclaims "([^"]+)" is forbidden|PersistentVolumeClaim "([^"]+)" is invalid): (.*)/s;
const EXCEEDED_QUOTA = /^exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)/;
const RETRIES = 'Its controller keeps trying, but after many failures only every 17 minutes.';

export const NOT_CREATED: Check = {
  findings: {
    'stuck/quota': define.cause('A storage quota refuses a claim', {
      rank: RANK.claimBroken,
      clears: `Only when the quota has room. ${RETRIES}`,
      command: LOOK.claims,
      risk: 'More storage may cost more. Deleting a claim to make room can erase its data.',
    }),
    'stuck/claim-refused': define.cause('The API server refuses to create a claim', {
      rank: RANK.claimBroken,
      clears: NEVER,
      command: LOOK.claims,
      risk: NO_RISK,
    }),
  },
  storedWorkload(object, missingPods, context) {
    const events = missingPods > 0 ? eventsAboutWorkload(context.view, object) : [];
    return refusedClaim(events, missingPods, object, context);
  },
  // Kubernetes makes the claim of an ephemeral volume only once its pod exists.
  waitingPod: (subject) =>
    refusedClaim(
      eventsAboutPod(subject).filter(({ reason }) => reason === 'FailedBinding'),
      1,
      undefined,
      subject,
    ),
};

function refusedClaim(
  events: ObjectEvent[],
  copies: number,
  workload: ObjectReference | undefined,
  context: Context<object>,
): Finding | undefined {
  const { view, namespace } = context;
  for (const { message } of events) {
    const [, forbidden, invalid, reason = ''] = REFUSED_CLAIM.exec(message) ?? [];
    const name = forbidden ?? invalid;
    if (name === undefined || view.get(CLAIMS, name, namespace)) continue;
    const what = `claim ${clip(name)} cannot be created`;
    const owner = workload && kubectlName(workload);
    const retry =
      owner !== undefined &&
      change('Make its controller try again now.', fill(CHANGE.retryOwner, { namespace, owner }));
    const where = { error: message, field: workload ? ['spec'] : VOLUMES_FIELD };
    const shortfalls = shortfallsIn(reason, copies, context);
    if (!shortfalls) {
      const isLimit = /per PersistentVolumeClaim/.test(reason);
      const remedy = isLimit
        ? "Ask for a size that the namespace's LimitRange allows, or change that LimitRange."
        : 'Correct the claim template, or the policy that refuses it.';
      const steps = isLimit ? stepsOf(look(remedy, LOOK.limitRanges, { namespace }), retry) : undefined;
      return {
        id: 'stuck/claim-refused',
        text: `${what}: ${quoteMessage(reason)}.`,
        remedy,
        ...(steps && { steps }),
        ...where,
      };
    }
    const [first] = shortfalls;
    if (!first) {
      const text = `claim ${clip(name)} was refused by a storage quota that has room by now.`;
      return {
        id: 'stuck/quota',
        text,
        remedy: RETRIES,
        ...(retry && { steps: [retry] }),
        clears: `Yes. ${RETRIES}`,
        risk: NO_RISK,
        ...where,
      };
    }
    const remedy = 'Raise the quota, ask for less, or delete claims that nothing needs, which `stowage report` lists.';
    const steps = stepsOf(...shortfalls.map((each) => stepToRaise(each, namespace)), retry);
    return { id: 'stuck/quota', text: `${what}: ${describeShortfall(first)}.`, remedy, steps, ...where };
  }
  return undefined;
}

/** From the API server's message, brought up to date by the quota as it is now. Undefined for another refusal. */
function shortfallsIn(
  reason: string,
  copies: number,
  { view, namespace }: Context<object>,
): QuotaShortfall[] | undefined {
  const [, quota, ...lists] = EXCEEDED_QUOTA.exec(reason) ?? [];
  if (quota === undefined) return undefined;
  const [requests, usedThen, hardThen] = lists.map(
    (list) =>
      new Map(list.split(',').map((pair) => [pair.split('=')[0] ?? '', parseQuantity(pair.split('=')[1] ?? '')])),
  );
  const limits = view.get(QUOTAS, quota, namespace)?.limits ?? (isUnknown(view, QUOTAS, namespace) ? undefined : []);
  return [...(requests ?? [])].flatMap(([resource, each]) => {
    const then = { used: usedThen?.get(resource) ?? 0, hard: hardThen?.get(resource) ?? 0 };
    const { used, hard } = limits
      ? (limits.find((limit) => limit.resource === resource) ?? { used: 0, hard: Infinity })
      : then;
    return used + each > hard ? { quota, resource, used, hard, requested: each * copies } : [];
  });
}
