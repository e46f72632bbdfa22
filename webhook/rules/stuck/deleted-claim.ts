// A claim that is being deleted, and how to keep its data.
import { z } from 'zod';
import { claimTemplateSchema, isWaitingToStart, objectKey, parseQuantity, parseWorkloadKey } from '../../kube/index.js';
import { byName, groupBy } from '../../util.js';
import { CLAIMS, followClaim, holdersOf, type Backing, type Claim, type View, type Volume } from '../../view/index.js';
import { clip, define, inObject, LOOK, named, NO_RISK, RANK, shellQuote, shellWord } from '../kit.js';
import type { Check, Context, Finding, Step } from '../kit.js';
import { isUnreachable } from './down-node.js';

interface Bound {
  claim: Claim;
  volume: Volume;
}

const withTemplates = z.object({ spec: z.object({ volumeClaimTemplates: z.array(claimTemplateSchema) }) });

/** Without the UID of the old claim, the volume is kept for the next claim of that name, and for no other. */
const FORGET_OLD_CLAIM = { spec: { claimRef: { uid: null, resourceVersion: null } } };
/** An owner that is gone would get the copy deleted too, and a copy that says it is bound would be Lost. */
const AS_NEW = {
  metadata: {
    finalizers: null,
    ownerReferences: null,
    annotations: { 'pv.kubernetes.io/bind-completed': null, 'pv.kubernetes.io/bound-by-controller': null },
  },
};

export const DELETED_CLAIM: Check = {
  findings: {
    'stuck/claim-deleted': define.cause('A claim is being deleted', {
      rank: RANK.dataAtRisk,
      clears: 'No: a deletion cannot be taken back.',
      command: LOOK.claim,
      risk: "Unless the volume's reclaim policy is Retain, its data goes when the last pod lets go of the claim.",
    }),
  },
  // A running pod is not blocked, but deleting it can erase the data.
  storedPod(subject) {
    const isWaiting = isWaitingToStart(subject.pod);
    return deletedClaim(
      subject.volumes.filter((each) => !each.isPlanned && (isWaiting || isAtRisk(each))),
      subject,
    );
  },
  claim: (backing, context) => deletedClaim([backing], context),
};

/** `backings` are those of one pod, or one claim's. */
function deletedClaim(backings: readonly Backing[], context: Context<object>): Finding | undefined {
  const bound = backings.filter(isAtRisk);
  const { claim, volume } = bound[0] ?? backings.find((each) => each.claim?.isTerminating) ?? {};
  if (!claim) return undefined;
  const text = `claim ${clip(claim.name)} is being deleted, so no new pod may use it.`;
  const where = { ...inObject(CLAIMS, claim, ['metadata', 'deletionTimestamp']), evidence: { claims: [claim.name] } };
  const finding = { id: 'stuck/claim-deleted', text, ...where };
  if (claim.podUid !== undefined) {
    const remedy = "It belongs to a pod's ephemeral volume. Delete that pod: its replacement gets a new, empty volume.";
    return { ...finding, remedy };
  }
  if (bound.length === 0) {
    const remedy = 'It is not bound to a volume that Stowage can see. Create it again once it is gone.';
    return { ...finding, remedy, ...(claim.volumeName === undefined && { risk: NO_RISK }) };
  }
  const isErased = volume?.reclaimPolicy === 'Delete' || volume?.reclaimPolicy === 'Recycle';
  return {
    ...finding,
    text: isErased ? `${text} Its data will be erased when the last pod that uses it is deleted.` : text,
    remedy:
      'A claim that is only created again gets an empty volume. To keep the data, follow the steps that `stowage explain` prints before you stop any pod.',
    steps: stepsToKeep(withClaimsOfSamePods(bound, context.view), context),
  };
}

/** Whether it is being deleted, has a volume of its own, and was meant to outlive its pod. */
function isAtRisk(backing: Backing): backing is Bound {
  const { claim, volume } = backing;
  return claim?.isTerminating === true && claim.podUid === undefined && volume?.claimKey === objectKey(claim);
}

/** Deleting a pod releases all its claims, so they have to be saved together. */
function withClaimsOfSamePods(first: Bound[], view: View): Bound[] {
  const found = new Map(first.map((each) => [each.claim.name, each]));
  for (const { claim } of found.values()) {
    for (const name of holdersOf(view, claim.namespace, claim.name).flatMap(({ claimNames }) => claimNames)) {
      const other = found.has(name) ? undefined : view.get(CLAIMS, name, claim.namespace);
      const backing = other && followClaim(view, other);
      if (backing && isAtRisk(backing)) found.set(name, backing);
    }
  }
  return [...found.values()].sort((a, b) => byName(a.claim, b.claim));
}

/** A pod that the view lacks, such as a finished one, may hold both a saved claim and the claim of one of these. */
function volumesOfUnseenPods(saved: Bound[], namespace: string, view: View): Volume[] {
  return [...view.where(CLAIMS, 'namespace', namespace)]
    .filter((claim) => claim.isTerminating && !saved.some((each) => each.claim.name === claim.name))
    .filter(({ name }) => holdersOf(view, namespace, name).length === 0)
    .map((claim) => followClaim(view, claim))
    .filter(isAtRisk)
    .map(({ volume }) => volume)
    .sort(byName);
}

/** The StatefulSets whose claim template may not fit the reserved volume, so that their new claim would not bind it. */
function setsWithUnfitTemplate(bound: Bound[], { view, find }: Context<object>): string[] {
  const names = bound.flatMap(({ claim: { namespace, name: claimName }, volume }) =>
    holdersOf(view, namespace, claimName).flatMap((pod) => {
      const { kind, name, group } = parseWorkloadKey(pod.workload);
      if (kind !== 'StatefulSet' || group !== undefined || !claimName.endsWith(`-${pod.name}`)) return [];
      const set = find?.({ apiVersion: 'apps/v1', kind, name, namespace });
      const { spec } =
        withTemplates
          .safeParse(set)
          .data?.spec.volumeClaimTemplates.find(
            ({ metadata }) => `${metadata?.name ?? ''}-${pod.name}` === claimName,
          ) ?? {};
      const fits =
        spec &&
        parseQuantity(spec.resources?.requests?.storage ?? 0) <= volume.bytes &&
        (spec.accessModes ?? []).every((mode) => volume.accessModes.includes(mode)) &&
        (spec.volumeMode === 'Block') === volume.isBlock &&
        // The volume's own attributes class is not known here.
        !spec.volumeAttributesClassName;
      return fits ? [] : name;
    }),
  );
  return [...new Set(names)].sort();
}

/**
 * The volumes are reserved before the claims go. A StatefulSet, an operator or a GitOps tool creates a claim again at
 * once, and that claim would otherwise get a new, empty volume.
 */
function stepsToKeep(bound: Bound[], context: Context<object>): Step[] {
  const { namespace, view } = context;
  const [claims, volumes] = [bound.map(({ claim }) => claim), bound.map(({ volume }) => volume)];
  const [lasting, going] = [
    volumes.filter((each) => !each.isTerminating),
    volumes.filter((each) => each.isTerminating),
  ];
  const unseen = volumesOfUnseenPods(bound, namespace, view).filter(isNotRetained);
  const toRetain = [...volumes.filter(isNotRetained), ...unseen];
  const kubectl = `kubectl -n ${shellWord(namespace)}`;
  const fileOf = (kind: string): string =>
    `${kind}-${`${namespace}-${claims[0]?.name ?? ''}`.replace(/[^\w.-]/g, '_').slice(0, 200)}.yaml`;
  const [claimFile, volumeFile, setFile] = [fileOf('pvc'), fileOf('pv'), fileOf('sts')];
  const holders = claims.flatMap(({ name }) => holdersOf(view, namespace, name));
  const lostNodes = holders.flatMap(({ nodeName = '' }) => (isUnreachable(nodeName, view) ? nodeName : [])).sort();
  const sets = setsWithUnfitTemplate(bound, context).map((name) => ({ name }));
  const areRetained = waitFor([...volumes, ...unseen], '.spec.persistentVolumeReclaimPolicy', 'Retain', '10s');

  const steps: (Step | false)[] = [
    toRetain.length > 0 && {
      text: `To keep the data, first set the reclaim policy of ${list('volume', toRetain)} to Retain.`,
      command: setPolicy(toRetain, 'Retain'),
    },
    {
      text: `Save ${list('claim', claims)} to a file, with the volumeName that leads to the data.`,
      command: `${kubectl} patch pvc ${words(claims)} ${copyWith(AS_NEW)} > ${claimFile}`,
    },
    lasting.length > 0 && {
      text: `Reserve ${list('volume', lasting)} for the next claim of the same name. The old claim then shows as Lost.`,
      command: reserve(lasting, 'Available'),
    },
    going.length > 0 && {
      text: `Save ${list('volume', going)}, which someone has deleted too. Under Retain the disk itself stays.`,
      command: `kubectl patch pv ${words(going)} ${copyWith({ ...AS_NEW, ...FORGET_OLD_CLAIM })} > ${volumeFile}`,
    },
    going.length > 0 && {
      text: 'Pause any StatefulSet, operator or GitOps tool that would create the claim again before its volume is back.',
    },
    sets.length > 0 && {
      text: `The claim template of ${list('StatefulSet', sets)} may not fit the volume, and its claim would then not get the data. Pause any operator or GitOps tool that manages it, save it, and delete it without its pods.`,
      command: `${kubectl} patch statefulset ${words(sets)} ${copyWith({ metadata: { finalizers: null } })} > ${setFile} && ${kubectl} delete statefulset ${words(sets)} --cascade=orphan`,
    },
    lostNodes.length > 0 && {
      text: `No pod can finish stopping on ${named('node', lostNodes)}, which is unreachable, so the next step would hang. First bring it back, or follow this command's advice.`,
      command: `stowage explain node/${shellWord(lostNodes[0] ?? '')}`,
    },
    {
      text: `Delete the pods that hold the claim, finished ones too. The app is down from here on.${describeBarePods(claims, view)}`,
      command: `${areRetained} && ${kubectl} get pods -o go-template=${holdersTemplate(claims)} | xargs -r ${kubectl} delete pod`,
    },
    going.length > 0 && {
      text: 'Wait until the old volume is gone, and create it again.',
      command: `kubectl wait pv ${words(going)} --for=delete --timeout=10m && kubectl create -f ${volumeFile}`,
    },
    {
      text: 'Wait until the old claim is gone, and create it again. "AlreadyExists" is fine: its StatefulSet came first.',
      command: `while ${kubectl} get pvc ${words(claims)} --ignore-not-found -o yaml | grep -q '^ *deletionTimestamp:'; do sleep 1; done; ${kubectl} create -f ${claimFile} || ${kubectl} get pvc ${words(claims)}`,
    },
    {
      text: 'Check that the new claim has the old volume. If this times out, stop the app: its data is still on the old volume.',
      command: waitFor(volumes, '.status.phase', 'Bound'),
    },
    sets.length > 0 && {
      text: `Create ${list('StatefulSet', sets)} again. It adopts its other pods, which keep running.`,
      command: `${waitFor(volumes, '.status.phase', 'Bound', '10s')} && ${kubectl} create -f ${setFile}`,
    },
  ];
  return [...steps.filter((step) => step !== false), ...stepsToRestorePolicy(volumes)];
}

/** Only while a volume is bound: under Delete, one that is Released would be erased. */
function stepsToRestorePolicy(volumes: Volume[]): Step[] {
  return groupBy(volumes.filter(isNotRetained), ({ reclaimPolicy }) => reclaimPolicy).flatMap((group) => {
    const [{ reclaimPolicy }] = group;
    if (reclaimPolicy === undefined) return [];
    return {
      text: `Put the reclaim policy back to ${clip(reclaimPolicy)}.`,
      command: `${waitFor(group, '.status.phase', 'Bound', '10s')} && ${setPolicy(group, reclaimPolicy)}`,
    };
  });
}

function describeBarePods(claims: Claim[], view: View): string {
  const bare = claims.flatMap(({ namespace, name }) => holdersOf(view, namespace, name).filter((pod) => !pod.workload));
  return bare.length > 0 ? ` Nothing replaces ${list('pod', bare)}, so have the manifest at hand to apply again.` : '';
}

/** Prints the pods that have a node and one of the claims. A pod that waits for a node holds nothing. */
function holdersTemplate(claims: Claim[]): string {
  const names = claims.map(({ name }) => JSON.stringify(name)).join(' ');
  return shellQuote(
    `{{range $p := .items}}{{range .spec.volumes}}{{with .persistentVolumeClaim}}{{if and $p.spec.nodeName (eq .claimName ${names})}}{{println $p.metadata.name}}{{end}}{{end}}{{end}}{{end}}`,
  ).concat(' | sort -u');
}

function isNotRetained({ reclaimPolicy }: Volume): boolean {
  return reclaimPolicy !== 'Retain';
}

function setPolicy(volumes: Volume[], persistentVolumeReclaimPolicy: string): string {
  return `kubectl patch pv ${words(volumes)} -p ${json({ spec: { persistentVolumeReclaimPolicy } })}`;
}

/** Keeps the volumes for the next claim of their old claim's name, or for the claim of this name. */
export function reserve(volumes: Volume[], phase: string, name?: string): string {
  const patch = { spec: { claimRef: { ...FORGET_OLD_CLAIM.spec.claimRef, name } } };
  return `kubectl patch pv ${words(volumes)} -p ${json(patch)} && ${waitFor(volumes, '.status.phase', phase)}`;
}

function waitFor(volumes: Volume[], field: string, value: string, timeout = '2m'): string {
  return `kubectl wait pv ${words(volumes)} --for=jsonpath='{${field}}'=${value} --timeout=${timeout}`;
}

/** The flags with which `kubectl patch` changes nothing, and prints a changed copy. */
function copyWith(patch: object): string {
  return `--dry-run=client --type=merge -o yaml -p ${json(patch)}`;
}

function json(value: object): string {
  return shellQuote(JSON.stringify(value));
}

function words(objects: readonly { name: string }[]): string {
  return objects.map(({ name }) => shellWord(name)).join(' ');
}

function list(noun: string, objects: readonly { name: string }[]): string {
  const names = objects.map(({ name }) => name);
  return named(noun, names);
}
