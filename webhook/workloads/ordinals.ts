import type { ClaimTemplate, Pod } from '../kube/index.js';
import { CLAIMS, type View } from '../view/index.js';
import type { Workload } from './workload.js';

/** Goes by the claims that exist, so a million replicas cost no more than one. */
export function ordinalsWithClaims(
  { owner, claimTemplates = [] }: Workload,
  view: View,
  namespace: string,
): Set<number> {
  const prefixes = new Set(claimTemplates.map(({ metadata }) => `${metadata?.name ?? ''}-${owner.name}-`));
  const ordinals = new Set<number>();
  for (const { name } of view.where(CLAIMS, 'namespace', namespace)) {
    const cut = name.lastIndexOf('-') + 1;
    const suffix = name.slice(cut);
    if (prefixes.has(name.slice(0, cut)) && /^(0|[1-9]\d*)$/.test(suffix)) ordinals.add(Number(suffix));
  }
  return ordinals;
}

/** The pod as the StatefulSet controller makes it: a claim template replaces a volume of the same name. */
export function podOfOrdinal(workload: Workload, ordinal: number): { pod: Pod; templates: Map<string, ClaimTemplate> } {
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
