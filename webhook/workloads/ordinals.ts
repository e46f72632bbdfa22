import { spend } from '../budget.js';
import { usedNames, type ClaimTemplate, type Pod } from '../kube/index.js';
import { CLAIMS, resolveVolumes, type PlannedClaim, type View } from '../view/index.js';
import type { Workload } from './workload.js';

/** The workload's ordinals that have a claim, in order, and the first ordinal that has none. */
export function ordinalsWithClaims(
  { owner, claimTemplates = [], replicas = 0, firstOrdinal = 0 }: Workload,
  view: View,
  namespace: string,
): { existing: number[]; fresh: number } {
  const prefixes = new Set(claimTemplates.map(({ metadata }) => `${metadata?.name ?? ''}-${owner.name}-`));
  const hasClaim = (ordinal: number): boolean => {
    spend(prefixes.size / 2);
    return [...prefixes].some((prefix) => view.get(CLAIMS, `${prefix}${ordinal}`, namespace));
  };
  let fresh = firstOrdinal;
  while (hasClaim(fresh)) fresh++;
  if (prefixes.size === 0) return { existing: [], fresh };

  // Scan the ordinals or the claims, whichever are fewer, so that neither a million replicas nor many claims is slow.
  const claims = view.where(CLAIMS, 'namespace', namespace);
  if (replicas * prefixes.size <= claims.size) {
    return { existing: Array.from({ length: replicas }, (_, n) => firstOrdinal + n).filter(hasClaim), fresh };
  }
  spend(claims.size / 4);
  const found = new Set<number>();
  for (const { name } of claims) {
    const cut = name.lastIndexOf('-') + 1;
    if (prefixes.has(name.slice(0, cut)) && /^(0|[1-9]\d*)$/.test(name.slice(cut))) found.add(Number(name.slice(cut)));
  }
  const existing = [...found].filter((n) => n >= firstOrdinal && n < firstOrdinal + replicas);
  return { existing: existing.sort((a, b) => a - b), fresh };
}

/** A workload's pod and, by claim name, what its controller will create for the claims that do not exist yet. */
export interface PlannedPod {
  pod: Pod;
  templates?: ReadonlyMap<string, PlannedClaim>;
}

export function podOfOrdinal(workload: Workload, ordinal: number, view: View, namespace: string): PlannedPod {
  const { claimTemplates = [], sharedClaims = new Map<string, ClaimTemplate>(), mountsAll } = workload;
  const own = claimTemplates.length > 0 ? withOwnClaims(workload, ordinal) : { pod: workload.pod };
  if (sharedClaims.size === 0 && !mountsAll) return own;
  const templates = new Map(own.templates);
  for (const [name, template] of sharedClaims)
    templates.set(name, { ...(workload.completeClaim?.(name, template, view) ?? template), isShared: true });
  if (!mountsAll) return { pod: own.pod, templates };

  const used = usedNames(own.pod);
  const unused = resolveVolumes(view, namespace, own.pod, templates).filter(({ entry }) => !used.has(entry.name));
  const inMode = (isBlock: boolean): { name: string }[] =>
    unused.flatMap(({ entry, volume, claim }) =>
      ((volume ?? claim)?.isBlock ?? false) === isBlock ? { name: entry.name } : [],
    );
  const containers = [...(own.pod.spec.containers ?? []), { volumeMounts: inMode(false), volumeDevices: inMode(true) }];
  return { pod: { ...own.pod, spec: { ...own.pod.spec, containers } }, templates };
}

/** As the StatefulSet controller makes it: a claim template replaces a volume of the same name. */
function withOwnClaims(workload: Workload, ordinal: number): PlannedPod {
  const { metadata, spec } = workload.pod;
  const name = `${workload.owner.name}-${ordinal}`;
  const byVolume = new Map(workload.claimTemplates?.map((template) => [template.metadata?.name ?? '', template]));
  const volumes = [
    ...[...byVolume.keys()].map((volume) => ({
      name: volume,
      persistentVolumeClaim: { claimName: `${volume}-${name}` },
    })),
    ...(spec.volumes ?? []).filter((volume) => !byVolume.has(volume.name)),
  ];
  return {
    pod: { metadata: { ...metadata, name }, spec: { ...spec, volumes } },
    templates: new Map([...byVolume].map(([volume, template]) => [`${volume}-${name}`, template])),
  };
}
