import { requirementsOf } from '../cluster/nodes/selectors.js';
import type { Pod } from '../cluster/schema/pod.js';
import { requiredTerms } from '../rules/affinity.js';
import { CannotCheck } from './unchecked.js';

/** Kubernetes' own limit on all annotations of an object. */
const MAX_ANNOTATION_BYTES = 256 * 1024;

/** Past these, judging one pod could hold up the reviews behind it. */
const LIMITS = { volumes: 5000, 'node selector requirements': 256, 'node selector values': 2048, tolerations: 256 };

function tooLarge(message: string, remedy: string): CannotCheck {
  return new CannotCheck('stowage/too-large', message, remedy);
}

function measure(pod: Pod): Record<keyof typeof LIMITS, number> {
  const { volumes = [], nodeSelector = {}, tolerations = [], topologySpreadConstraints = [] } = pod.spec;
  const terms = requiredTerms(pod) ?? [];
  const requirements = terms.flatMap(requirementsOf);
  return {
    volumes: volumes.length,
    'node selector requirements':
      Math.max(terms.length, requirements.length) + Object.keys(nodeSelector).length + topologySpreadConstraints.length,
    'node selector values': requirements.reduce((sum, { values = [] }) => sum + values.length, 0),
    tolerations: tolerations.length,
  };
}

/** Returns the sum of the pod's sizes. Throws if one is past its limit. */
export function requireWithinLimits(pod: Pod): number {
  let weight = 0;
  for (const [what, size] of Object.entries(measure(pod))) {
    const limit = LIMITS[what as keyof typeof LIMITS];
    if (size > limit) throw tooLarge(`the pod has ${size} ${what}, and Stowage reads at most ${limit}`, 'Use fewer.');
    weight += size;
  }
  return weight;
}

/** A patch that made the pod invalid would be a denial in disguise. */
export function requireRoomForRecord({ metadata }: Pod): void {
  const entries = Object.entries<unknown>(metadata?.annotations ?? {});
  const bytes = entries.reduce((sum, [key, value]) => sum + key.length + Buffer.byteLength(String(value)), 0);
  if (bytes > MAX_ANNOTATION_BYTES) {
    throw tooLarge("the record of its patch would take the pod's annotations past 256 KiB", 'Shorten them.');
  }
}
