// The claims and volumes that are broken, and those that nothing uses.
import type { Config, Engine } from '../engine/index.js';
import { formatBytes, objectKey, typeOf } from '../kube/index.js';
import type { Inventory } from '../sources/index.js';
import { byName } from '../util.js';
import { CLAIMS, CLASSES, findDefaultClass, followClaim, VOLUMES } from '../view/index.js';
import type { Claim, Kind, View, Volume } from '../view/index.js';
import { claimKeysOf, FINISHED_PODS, toPodRecord } from '../view/kinds/pods.js';
import { findAdapter, readWorkloads } from '../workloads/index.js';
import type { Account, Cause } from './explain/account.js';
import type { Explainer } from './explain/explainer.js';
import { isSound } from './explain/health.js';

export interface Sized {
  /** As `namespace/name` for a claim. */
  name: string;
  bytes: number;
  size: string;
}

export type BrokenStorage = Sized & { kind: string; state: string; cause?: Cause };
/** `claim` is the deleted claim whose data it keeps. */
export type ReleasedVolume = Sized & { claim: string; reclaimPolicy?: string };

export interface StorageAudit {
  brokenStorage: BrokenStorage[];
  releasedVolumes: ReleasedVolume[];
  /** Absent if some pods or workloads could not be read. */
  unusedClaims?: (Sized & { className?: string; reclaimPolicy?: string })[];
  /** A StatefulSet keeps these for when it is scaled up again. */
  scaledDownClaims: Sized[];
  /** The one that new claims get comes first. */
  defaultClasses: string[];
}

function sized(name: string, bytes: number): Sized {
  return { name, bytes, size: formatBytes(bytes) };
}

function largestFirst(a: Sized, b: Sized): number {
  return b.bytes - a.bytes || byName(a, b);
}

/** `seesAllUsers` is false if some pods or workloads could not be read, and no claim is then called unused. */
export function auditStorage(
  { cluster: { view }, config }: Engine,
  { explainer, inventory }: { explainer: Explainer; inventory: Inventory },
  { namespace, seesAllUsers }: { namespace?: string; seesAllUsers: boolean },
): StorageAudit {
  const claims = [...(namespace === undefined ? view.all(CLAIMS) : view.where(CLAIMS, 'namespace', namespace))];
  const volumes = [...view.all(VOLUMES)].filter(({ releasedBy, failure }) => {
    const claimKey = releasedBy ?? failure?.claimKey;
    return (claimKey ?? failure) && (namespace === undefined || claimKey?.startsWith(`${namespace}/`));
  });
  const isKept = ({ failure, isTerminating, reclaimPolicy = 'Retain' }: Volume): boolean =>
    !failure && !isTerminating && reclaimPolicy === 'Retain';
  const broken = ({ state, cause }: Account, kind: Kind, size: Sized): BrokenStorage => ({
    kind: kind.kind,
    ...size,
    state,
    cause,
  });
  const brokenStorage = [
    ...claims.flatMap((claim) => {
      const account =
        claim.volumeName !== undefined && isSound(claim, view) ? undefined : explainer.accountOfClaim(claim);
      return account?.health === 'unwell' ? broken(account, CLAIMS, sized(objectKey(claim), claim.bytes)) : [];
    }),
    ...volumes
      .filter((each) => !isKept(each))
      .map((each) => broken(explainer.accountOfVolume(each), VOLUMES, sized(each.name, each.bytes))),
  ];

  const isBroken = new Set(brokenStorage.map(({ name }) => name));
  const use = seesAllUsers ? findUses(inventory, view, config) : () => 'used';
  const idle = claims.filter((claim) => !isBroken.has(objectKey(claim)));
  const sizeOf = (claim: Claim): Sized =>
    sized(objectKey(claim), followClaim(view, claim).volume?.bytes ?? claim.bytes);
  const [newest, defaults] = [
    findDefaultClass(view)?.name,
    [...view.where(CLASSES, 'role', 'default')].map(({ name }) => name).sort(),
  ];
  return {
    brokenStorage: brokenStorage.sort(byName),
    releasedVolumes: volumes
      .filter(isKept)
      .map(({ name, bytes, releasedBy = '', reclaimPolicy }) => ({
        ...sized(name, bytes),
        claim: releasedBy,
        reclaimPolicy,
      }))
      .sort(largestFirst),
    unusedClaims: !seesAllUsers
      ? undefined
      : idle
          .filter((claim) => use(claim) === 'unused')
          .map((claim) => ({
            ...sizeOf(claim),
            className: claim.className,
            reclaimPolicy: followClaim(view, claim).volume?.reclaimPolicy,
          }))
          .sort(largestFirst),
    scaledDownClaims: idle
      .filter((claim) => use(claim) === 'scaled down')
      .map(sizeOf)
      .sort(largestFirst),
    defaultClasses: newest === undefined ? [] : [newest, ...defaults.filter((each) => each !== newest)],
  };
}

/** A claim is in use if a pod has it, or a template names it, as that of a CronJob between its runs does. */
function findUses(
  inventory: Inventory,
  view: View,
  config: Config,
): (claim: Claim) => 'used' | 'scaled down' | 'unused' {
  const used = new Set(inventory.pods.flatMap((pod) => claimKeysOf(toPodRecord(pod))));
  for (const { source } of view.all(CLAIMS)) if (source?.kind === CLAIMS.kind) used.add(objectKey(source));
  /** By the name of their claims without the ordinal. */
  const endOrdinals = new Map<string, number>();
  for (const manifest of inventory.all()) {
    const [adapter, { namespace = 'default' }] = [findAdapter(typeOf(manifest), config), manifest.metadata];
    for (const { pod, owner, claimTemplates = [], replicas = 0, firstOrdinal = 0 } of adapter
      ? readWorkloads(adapter, manifest)
      : []) {
      for (const name of toPodRecord(pod).claimNames) used.add(objectKey({ namespace, name }));
      for (const { metadata } of claimTemplates)
        endOrdinals.set(`${namespace}/${metadata?.name ?? ''}-${owner.name}-`, firstOrdinal + replicas);
    }
  }
  return (claim) => {
    const key = objectKey(claim);
    if (
      used.has(key) ||
      claim.operator ||
      claim.podUid !== undefined ||
      view.where(FINISHED_PODS, 'claim', key).size > 0
    )
      return 'used';
    const [, prefix = '', ordinal] = /^(.*-)(\d+)$/.exec(key) ?? [];
    const end = endOrdinals.get(prefix);
    return end === undefined ? 'unused' : Number(ordinal) < end ? 'used' : 'scaled down';
  };
}
