// A claim that will get an empty volume, while the data that was meant for it is still there.
import { spend } from '../../budget.js';
import { labelsMatch, objectKey, workloadKey, type Labels } from '../../kube/index.js';
import { byName } from '../../util.js';
import { APPLIED_WORKLOADS, CLAIMS, findDefaultClass, holdersOf, PODS, VOLUMES } from '../../view/index.js';
import type { Backing, Claim, View, Volume } from '../../view/index.js';
import type { Workload } from '../../workloads/index.js';
import { clip, define, differencesBetween, inVolume, nameAll, NO_PROVISIONER, releasedVolumesOf } from '../kit.js';
import { bindsIfReserved, type Check, type Finding, type SubjectWith } from '../kit.js';

const ID = 'data/left-behind';

export const LEFT_BEHIND: Check = {
  findings: {
    [ID]: define.warning('A claim gets an empty volume while the old data is still there', { certainty: 'likely' }),
  },
  // For a pod or a claim that exists, `stuck/volume-released` says this, with the steps.
  pod: (subject) =>
    subject.volumes.map((each) => {
      const isNew = !subject.isStored && !each.entry.ephemeral && (!each.isPlanned || subject.toCreate > 0);
      const found = isNew ? besideReleased(each, subject.view) : undefined;
      return found && { ...found, ...inVolume(subject, each) };
    }),
  claim(backing, { view, isStored }) {
    const found = isStored ? undefined : (besideReleased(backing, view) ?? besideClassless(backing, view));
    return found && { ...found, field: ['spec'], evidence: { claims: [backing.claim.name] } };
  },
  workload: renamed,
};

type Unlocated = Omit<Finding, 'field'>;

function willBeEmpty(claim: Claim, view: View): boolean {
  if (claim.volumeName !== undefined || claim.hasDataSource || claim.isTerminating) return false;
  return view.where(VOLUMES, 'keptFor', objectKey(claim)).size === 0;
}

function besideReleased({ claim }: Backing, view: View): Unlocated | undefined {
  const released = claim && willBeEmpty(claim, view) ? releasedVolumesOf(claim, view) : [];
  if (!claim || !released[0]) return claim && besideReserved(claim, view);
  const obstacle = obstacleTo(claim, released[0]);
  return {
    id: ID,
    text: `claim ${clip(claim.name)} will not get the data of the earlier claim of that name, which is on the Released ${nameAll('PersistentVolume', released)}.`,
    remedy: `To get that data, ${obstacle ? `make the claim fit the volume (${obstacle}), and ` : ''}remove the uid from the volume's claimRef before the claim is bound. \`stowage explain pv/${clip(released[0].name)}\` prints the steps.`,
    hides: released.some((each) => bindsIfReserved(claim, each)) ? ['claim/no-volume'] : [],
    restsOnClaims: true,
  };
}

function obstacleTo(claim: Claim, volume: Volume): string | undefined {
  return differencesBetween(claim, volume).find((each) => !each.bindsIfReserved)?.text;
}

/** The controller passes over a volume that is reserved for a claim but does not suit it. */
function besideReserved(claim: Claim, view: View): Unlocated | undefined {
  const isOpen = claim.volumeName === undefined && !claim.hasDataSource && !claim.isTerminating;
  const reserved = isOpen ? [...view.where(VOLUMES, 'keptFor', objectKey(claim))].sort(byName) : [];
  if (!reserved[0] || reserved.some((each) => bindsIfReserved(claim, each))) return undefined;
  return {
    id: ID,
    text: `claim ${clip(claim.name)} will not get PersistentVolume ${clip(reserved[0].name)}, which is reserved for it: ${obstacleTo(claim, reserved[0]) ?? ''}.`,
    remedy: 'Make the claim fit the volume. A claim can grow once it is bound.',
    restsOnClaims: true,
  };
}

/** A volume without a class that has exactly the claim's size and modes was surely made for it. */
function besideClassless({ claim, storageClass }: Backing & { claim: Claim }, view: View): Unlocated | undefined {
  const isDefault = storageClass && storageClass.name === findDefaultClass(view)?.name;
  if (!isDefault || storageClass.provisioner === NO_PROVISIONER || !willBeEmpty(claim, view)) return undefined;
  const classless = view.where(VOLUMES, 'availableInClass', '');
  spend(classless.size / 4);
  const [volume, other] = [...classless].filter(
    (each) => each.bytes === claim.bytes && differencesBetween(claim, each, '').length === 0,
  );
  // Several are a stock of spare volumes.
  if (!volume || other) return undefined;
  return {
    id: ID,
    text: `claim ${clip(claim.name)} gets an empty volume from the default class ${clip(storageClass.name)}, and not PersistentVolume ${clip(volume.name)}, which has its size and no class.`,
    remedy: 'If that volume is meant for it, create the claim with storageClassName: "" and that volumeName.',
  };
}

/** A StatefulSet finds its claims by name alone, so a new name for it or for a template gives it new claims. */
function renamed(subject: SubjectWith<object>, workload: Workload): Finding | undefined {
  const { view, namespace } = subject;
  const { owner, claimTemplates = [], firstOrdinal = 0, replicas = 0 } = workload;
  if (!workload.isStatefulSet || replicas === 0) return undefined;
  const nameFor = (template = ''): string => `${template}-${owner.name}-${firstOrdinal}`;
  const names = claimTemplates.map(({ metadata }) => nameFor(metadata?.name));
  const fresh = claimTemplates.find(({ metadata, spec }) => {
    const claim = { namespace, name: nameFor(metadata?.name) };
    const isFilled = spec?.dataSource ?? spec?.dataSourceRef ?? spec?.volumeName;
    return (
      !isFilled && !view.get(CLAIMS, objectKey(claim)) && view.where(VOLUMES, 'keptFor', objectKey(claim)).size === 0
    );
  });
  const entry = subject.volumes.find((each) => each.entry.name === fresh?.metadata?.name);
  if (!entry) return undefined;

  const ofOrdinal = view.where(CLAIMS, byOrdinal, `${namespace}/${firstOrdinal}`);
  spend(ofOrdinal.size / 16);
  const isNamed = (claim: Claim): boolean =>
    names.includes(claim.name) || subject.volumes.some((each) => each.claim === claim);
  const old = [...ofOrdinal].filter((each) => wasMadeFor(each, workload, subject) && !isNamed(each)).sort(byName);
  const first = old.find(({ name }) => name.startsWith(`${entry.entry.name}-`)) ?? old[0];
  if (!first) return undefined;
  return {
    id: ID,
    text: `its pods get new, empty claims such as ${clip(nameFor(entry.entry.name))}, while their old data is in claim ${clip(first.name)}.`,
    remedy:
      'A claim is named after its template and its StatefulSet, so keep both names. Or copy the data, with dataSource in each new claim.',
    field: inVolume(subject, entry).field,
  };
}

function byOrdinal({ namespace, name, labels, volumeName, isTerminating }: Claim): string | undefined {
  return labels && volumeName !== undefined && !isTerminating
    ? `${namespace}/${name.slice(name.lastIndexOf('-') + 1)}`
    : undefined;
}

/** A StatefulSet gives its claims the labels of its selector and of their template, and no others. */
function wasMadeFor(
  claim: Claim,
  { selector = {}, claimTemplates = [], owner }: Workload,
  { view, namespace }: SubjectWith<object>,
): boolean {
  const labels: Labels = claim.labels ?? {};
  if (Object.keys(selector).length === 0 || !labelsMatch(selector, labels)) return false;
  const keys = [selector, ...claimTemplates.map(({ metadata }) => metadata?.labels ?? {})].flatMap(Object.keys);
  if (Object.keys(labels).some((key) => !keys.includes(key))) return false;
  // Two StatefulSets may have one selector. That shows if both are applied, or if both have pods.
  const stem = claim.name.replace(/-\d+$/, '');
  const keyOf = (name: string): string => workloadKey(namespace, { kind: 'StatefulSet', name });
  const others = Array.from(stem.matchAll(/-/g), ({ index }) => stem.slice(index + 1)).filter(
    (name) => name !== owner.name,
  );
  if (others.some((name) => view.get(APPLIED_WORKLOADS, keyOf(name)))) return false;
  const hasPods = view.where(PODS, 'placedReplicaOf', keyOf(owner.name)).size > 0;
  return !hasPods || holdersOf(view, namespace, claim.name).every(({ workload }) => workload === keyOf(owner.name));
}
