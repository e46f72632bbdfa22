// The steps that keep the data of a claim or a volume that is being deleted.
import * as z from 'zod';
import { parseQuantity, parseWorkloadKey } from '../../kube/index.js';
import { byName, groupBy } from '../../util.js';
import { CLAIMS, followClaim, holdersOf, isBeingDeleted, ownsItsVolume } from '../../view/index.js';
import type { Backing, Bound, Claim, View, Volume } from '../../view/index.js';
import { CHANGE, change, fileFor, fill, stepsOf, type Step } from '../advice/commands.js';
import { AS_NEW_CLAIM, awaitPhase, clip, FORGET_OLD_CLAIM, isNotRetained, nameAll, originOf, reserve } from '../kit.js';
import type { Context } from '../kit.js';
import { POD_PROTECTION, podsHolding, stepsToRelease, withoutFinalizers } from './claim-holders.js';

/**
 * The volumes are reserved before the claims go. A StatefulSet, an operator or a GitOps tool creates a claim again at
 * once, and that claim would otherwise get a new, empty volume.
 */
export function stepsToKeep(first: Bound[], context: Context<object>): Step[] {
  const { namespace, view } = context;
  const bound = withClaimsOfSamePods(first, view);
  const [claims, volumes] = [bound.map(({ claim }) => claim), bound.map(({ volume }) => volume)];
  const [lasting, going] = [
    volumes.filter((each) => !each.isTerminating),
    volumes.filter((each) => each.isTerminating),
  ];
  const undeleted = claims.filter((each) => !each.isTerminating);
  const unseen = volumesOfUnseenPods(bound, namespace, view).filter(isNotRetained);
  // Other claims may go while these steps wait for a pod.
  const toRetain = [...new Set([...volumes, ...volumesAtRisk(namespace, view)])].filter(isNotRetained).sort(byName);
  const ofOthers = toRetain.filter((each) => !volumes.includes(each));
  const sets = setsThatWouldMiss(bound, context);
  const ofClaims = { namespace, claims, file: fileFor('pvc', namespace, claims) };
  const ofVolumes = { volumes: going, file: fileFor('pv', namespace, claims) };
  const ofSets = { namespace, sets, file: fileFor('sts', namespace, claims) };
  const areRetained = fill(CHANGE.awaitRetained, { volumes: [...volumes, ...unseen] });
  const areBound = awaitPhase(volumes, 'Bound', '10s');

  return stepsOf(
    toRetain.length > 0 &&
      change(
        `To keep the data, first set the reclaim policy of ${nameAll('volume', toRetain)} to Retain.${ofOthers.length > 0 ? ` Other claims are being deleted too. These steps leave ${nameAll('volume', ofOthers)} at Retain, so recover those claims or put the policy back afterwards.` : ''}`,
        fill(CHANGE.retain, { volumes: toRetain }),
      ),
    change(
      `Save ${nameAll('claim', claims)} to a file, with the volumeName that leads to the data. If a claim is gone by now, run \`stowage explain\` on its volume.`,
      fill(CHANGE.saveClaims, { ...ofClaims, patch: { json: { metadata: AS_NEW_CLAIM } } }),
    ),
    lasting.length > 0 &&
      change(
        `Reserve ${nameAll('volume', lasting)} for the next claim of the same name. The old claim then shows as Lost.`,
        reserve(lasting),
        awaitPhase(lasting, 'Available'),
      ),
    going.length > 0 &&
      change(
        `Save ${nameAll('volume', going)}, which someone has deleted. Under Retain the disk itself stays.`,
        fill(CHANGE.saveVolumes, {
          ...ofVolumes,
          patch: { json: { metadata: AS_NEW_CLAIM, spec: { claimRef: FORGET_OLD_CLAIM } } },
        }),
      ),
    going.length > 0 && {
      text: 'Pause any operator or GitOps tool that would create the claim again before its volume is back.',
    },
    sets.length > 0 &&
      change(
        `${going.length > 0 ? `${nameAll('StatefulSet', sets)} would create the claim too early` : `The claim template of ${nameAll('StatefulSet', sets)} may not fit the volume`}, and its claim would then not get the data. Pause any operator or GitOps tool that manages it, save it, and delete it without its pods. Keep this output, since \`stowage explain\` will not see it any more.`,
        fill(CHANGE.saveSets, { ...ofSets, patch: { json: { metadata: { finalizers: null } } } }),
        fill(CHANGE.orphanSets, ofSets),
      ),
    undeleted.length > 0 &&
      change(
        `The volume can be created again only once its claim is gone, so delete ${nameAll('claim', undeleted)} too.`,
        areRetained,
        fill(CHANGE.deleteClaims, { namespace, claims: undeleted }),
      ),
    ...stepsToRelease(claims, view, areRetained),
    claims.some((each) => isHeldAgainAtOnce(each, context)) &&
      change(
        'The pod template has a nodeName, so a new pod may hold the claim too, although it cannot start. Let the claim go.',
        ...bound.map(({ claim, volume }) =>
          fill(CHANGE.dropProtection, {
            namespace,
            claim: claim.name,
            volumes: [volume],
            patch: withoutFinalizers([POD_PROTECTION]),
          }),
        ),
      ),
    going.length > 0 &&
      change('Wait until the old volume is gone, and create it again.', fill(CHANGE.recreateVolumes, ofVolumes)),
    change(
      'Wait until the old claim is gone, and create it again. "AlreadyExists" is fine: it means that a StatefulSet or a GitOps tool has created it.',
      fill(CHANGE.recreateClaims, ofClaims),
    ),
    change(
      'Check that the new claim has the old volume. If this times out, stop the app: its data is still on the old volume.',
      awaitPhase(volumes, 'Bound'),
    ),
    sets.length > 0 &&
      change(
        `Create ${nameAll('StatefulSet', sets)} again. It adopts its other pods, which keep running.`,
        areBound,
        fill(CHANGE.recreateSets, ofSets),
      ),
    ...stepsToRestorePolicy(volumes),
  );
}

/**
 * No claim can be created in a namespace that is being deleted, so only the volumes can be kept. The namespace's other
 * claims may be waiting for the same pods, so their volumes are retained too.
 */
export function stepsToKeepVolumes(first: Bound[], { view, namespace }: Context<object>): Step[] {
  const claims = withClaimsOfSamePods(first, view).map(({ claim }) => claim);
  const volumes = volumesAtRisk(namespace, view);
  const toRetain = volumes.filter(isNotRetained);
  return stepsOf(
    toRetain.length > 0 &&
      change(
        `To keep the namespace's data, first set the reclaim policy of ${nameAll('volume', toRetain)} to Retain. Such a volume outlives the namespace as Released, and \`stowage explain\` on it then shows how to use it again.`,
        fill(CHANGE.retain, { volumes: toRetain }),
      ),
    ...stepsToRelease(claims, view, fill(CHANGE.awaitRetained, { volumes })),
  );
}

/** Whether it is being deleted, has a volume of its own, and was meant to outlive its pod. */
export function isAtRisk(backing: Backing, view: View): backing is Bound {
  return ownsItsVolume(backing) && backing.claim.podUid === undefined && isBeingDeleted(backing.claim, view);
}

function claimsAtRisk(namespace: string, view: View): Bound[] {
  const all = Array.from(view.where(CLAIMS, 'namespace', namespace), (claim) => followClaim(view, claim));
  return all.filter((each) => isAtRisk(each, view));
}

function volumesAtRisk(namespace: string, view: View): Volume[] {
  return claimsAtRisk(namespace, view)
    .map(({ volume }) => volume)
    .sort(byName);
}

const withNodeName = z.object({ spec: z.object({ template: z.object({ spec: z.object({ nodeName: z.string() }) }) }) });

/** A pod holds a claim once it has a node. The scheduler gives none to a pod whose claim is being deleted. */
function isHeldAgainAtOnce({ namespace, name }: Claim, { view, find }: Context<object>): boolean {
  return holdersOf(view, namespace, name).some(({ workload }) => {
    const { kind, name: owner } = parseWorkloadKey(workload);
    const apiVersion = kind === 'Job' ? 'batch/v1' : 'apps/v1';
    return withNodeName.safeParse(find?.({ apiVersion, kind, name: owner, namespace })).success;
  });
}

/** Deleting a pod releases all its claims, so they have to be saved together. So do those of pods that stop together. */
function withClaimsOfSamePods(first: Bound[], view: View): Bound[] {
  const isStopping = ({ claim }: Bound): boolean =>
    holdersOf(view, claim.namespace, claim.name).some(({ isTerminating }) => isTerminating);
  const stopping = first.some(isStopping) ? claimsAtRisk(first[0]?.claim.namespace ?? '', view).filter(isStopping) : [];
  const found = new Map([...first, ...stopping].map((each) => [each.claim.name, each]));
  for (const { claim } of found.values()) {
    for (const name of podsHolding(claim, view).flatMap(({ claimNames }) => claimNames)) {
      const other = found.has(name) ? undefined : view.get(CLAIMS, name, claim.namespace);
      const backing = other && followClaim(view, other);
      if (backing && isAtRisk(backing, view)) found.set(name, backing);
    }
  }
  return [...found.values()].sort((a, b) => byName(a.claim, b.claim));
}

/** A pod that the view lacks may hold one of these and a claim that the steps save. */
function volumesOfUnseenPods(saved: Bound[], namespace: string, view: View): Volume[] {
  return claimsAtRisk(namespace, view)
    .filter(({ claim }) => !saved.some((each) => each.claim === claim) && podsHolding(claim, view).length === 0)
    .map(({ volume }) => volume)
    .sort(byName);
}

/** A StatefulSet makes its claim from its template at once, and that gets the old volume only if it is there and fits. */
function setsThatWouldMiss(bound: Bound[], context: Context<object>): { name: string }[] {
  const names = bound.flatMap(({ claim, volume }) =>
    holdersOf(context.view, claim.namespace, claim.name).flatMap((pod) => {
      const { kind, name, group } = parseWorkloadKey(pod.workload);
      if (kind !== 'StatefulSet' || group !== undefined || !claim.name.endsWith(`-${pod.name}`)) return [];
      const { spec } = originOf(claim, context)?.template ?? {};
      // The set has been deleted, and takes its pods with it.
      if (!spec && pod.isTerminating) return [];
      const fits =
        spec &&
        !volume.isTerminating &&
        parseQuantity(spec.resources?.requests?.storage ?? 0) <= volume.bytes &&
        (spec.accessModes ?? []).every((mode) => volume.accessModes.includes(mode)) &&
        (spec.volumeMode === 'Block') === volume.isBlock &&
        // The volume's own attributes class is not known here.
        !spec.volumeAttributesClassName;
      return fits ? [] : name;
    }),
  );
  return [...new Set(names)].sort().map((name) => ({ name }));
}

/** Only while a volume is bound: under Delete, one that is Released would be erased. */
function stepsToRestorePolicy(volumes: Volume[]): Step[] {
  return groupBy(volumes.filter(isNotRetained), ({ reclaimPolicy }) => reclaimPolicy).flatMap((group) => {
    const [{ reclaimPolicy }] = group;
    if (reclaimPolicy === undefined) return [];
    return change(
      `Put the reclaim policy back to ${clip(reclaimPolicy)}.`,
      awaitPhase(group, 'Bound', '10s'),
      fill(CHANGE.patchVolumes, {
        volumes: group,
        patch: { json: { spec: { persistentVolumeReclaimPolicy: reclaimPolicy } } },
      }),
    );
  });
}
