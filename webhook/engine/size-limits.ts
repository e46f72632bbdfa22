import { spend } from '../budget.js';
import { allContainers, hasTooManyValues, MAX_VALUES, requiredTerms, requirementsOf, type Pod } from '../kube/index.js';
import { tooLarge } from '../rules/index.js';

/** Kubernetes' own limit on all annotations of an object. */
const MAX_ANNOTATION_BYTES = 256 * 1024;
const STEPS_PER_POD = 30;

function within(limit: number, size: number, what: string): void {
  if (size > limit) throw tooLarge(`the pod has ${size} ${what}, and Stowage reads at most ${limit}`, 'Use fewer.');
}

export function requireReadableSize(...objects: unknown[]): void {
  if (objects.some(hasTooManyValues))
    throw tooLarge(`its lists and maps have more than ${MAX_VALUES} items`, 'Make it smaller.');
}

/** Throws if the pod is so large that judging it could delay other reviews. Otherwise charges it to the budget. */
export function requireWithinLimits(pod: Pod): void {
  const { volumes = [], nodeSelector = {}, tolerations = [], topologySpreadConstraints = [] } = pod.spec;
  let [requirements, values] = [Object.keys(nodeSelector).length + topologySpreadConstraints.length, 0];
  for (const term of requiredTerms(pod) ?? []) {
    const all = requirementsOf(term);
    requirements += Math.max(all.length, 1);
    for (const requirement of all) values += requirement.values?.length ?? 0;
  }
  within(5000, volumes.length, 'volumes');
  within(256, requirements, 'node selector requirements');
  within(2048, values, 'node selector values');
  within(256, tolerations.length, 'tolerations');
  const mounts = allContainers(pod).reduce((sum, { volumeMounts = [] }) => sum + 2 + volumeMounts.length, 0);
  const groups = pod.spec.securityContext?.supplementalGroups?.length ?? 0;
  spend(STEPS_PER_POD + 3 * volumes.length + mounts + groups + requirements + values / 8);
}

/** The API server would reject a pod whose patch record takes its annotations past the limit. */
export function requireRoomForRecord({ metadata }: Pod): void {
  const entries = Object.entries<unknown>(metadata?.annotations ?? {});
  const bytes = entries.reduce((sum, [key, value]) => sum + key.length + Buffer.byteLength(String(value)), 0);
  if (bytes > MAX_ANNOTATION_BYTES) {
    throw tooLarge("the record of its patch would take the pod's annotations past 256 KiB", 'Shorten them.');
  }
}
