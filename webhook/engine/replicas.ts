import { workloadKey } from '../cluster/records/pod.js';
import type { Pod } from '../cluster/schema/pod.js';
import type { ClaimTemplate } from '../cluster/schema/storage.js';
import { Trial, type Scope } from './trial.js';
import type { Workload } from './workload-kinds.js';

// Bounds on judging a StatefulSet's ordinals one by one. One that is left out counts as able to run.
const MAX_ORDINALS = 100;
const MAX_TOTAL_WEIGHT = 4000;

/** One pod that stands for some of a workload's. */
export interface Replica {
  trial: Trial;
  standsFor: number;
}

/**
 * The pods to judge for a workload. The first stands for all that are alike, even if there are none, and carries the
 * question of whether the new pods fit. After it come a StatefulSet's ordinals that already have claims.
 */
export function replicasOf(workload: Workload, outer: Scope): Replica[] {
  const { owner, replicas, claimTemplates, firstOrdinal } = workload;
  const scope = { ...outer, workload: workloadKey(outer.namespace, owner.kind, owner.name) };
  const placed = scope.view.placedReplicas(scope.workload);
  const toPlace = replicas === undefined ? 0 : Math.max(replicas - placed, 0);
  const total = replicas ?? 1;
  if (claimTemplates.length === 0) return [{ trial: new Trial(scope, workload.pod, toPlace), standsFor: total }];

  const taken = ordinalsWithClaims(workload, scope);
  let fresh = firstOrdinal;
  while (taken.has(fresh)) fresh++;
  const existing = [...taken].filter((n) => n >= firstOrdinal && n < firstOrdinal + total).sort((a, b) => a - b);
  const replica = (ordinal: number, standsFor: number, toPlace: number): Replica => {
    const { pod, templates } = podOf(workload, ordinal);
    return { trial: new Trial(scope, pod, toPlace, templates), standsFor };
  };
  const fromTemplates = replica(fresh, total - existing.length, toPlace);
  if (!fromTemplates.trial.isJudged) return [fromTemplates];
  const examined = existing.slice(0, Math.min(MAX_ORDINALS, Math.ceil(MAX_TOTAL_WEIGHT / fromTemplates.trial.weight)));
  const hasNode = (ordinal: number): boolean => !!scope.view.pod(scope.namespace, `${owner.name}-${ordinal}`)?.nodeName;
  return [fromTemplates, ...examined.map((ordinal) => replica(ordinal, 1, hasNode(ordinal) ? 0 : 1))];
}

/** Goes by the claims that exist, so a million replicas cost no more than one. */
function ordinalsWithClaims({ owner, claimTemplates }: Workload, { view, namespace }: Scope): Set<number> {
  const prefixes = new Set(claimTemplates.map(({ metadata }) => `${metadata?.name ?? ''}-${owner.name}-`));
  const ordinals = new Set<number>();
  for (const name of view.claimNames(namespace)) {
    const cut = name.lastIndexOf('-') + 1;
    const suffix = name.slice(cut);
    if (prefixes.has(name.slice(0, cut)) && /^(0|[1-9]\d*)$/.test(suffix)) ordinals.add(Number(suffix));
  }
  return ordinals;
}

/** The pod as the StatefulSet controller makes it: a claim template replaces a volume of the same name. */
function podOf(workload: Workload, ordinal: number): { pod: Pod; templates: Map<string, ClaimTemplate> } {
  const { metadata, spec } = workload.pod;
  const name = `${workload.owner.name}-${ordinal}`;
  const byVolume = new Map(workload.claimTemplates.map((template) => [template.metadata?.name ?? '', template]));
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
