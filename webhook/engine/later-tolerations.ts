import type { Pod, Toleration } from '../cluster/schema/pod.js';
import { isGated } from '../rules/affinity.js';
import { allContainers } from '../rules/ownership/mounts.js';

/**
 * A template's pods can gain tolerations that it does not show, and with them larger nodes: from a RuntimeClass, from
 * the ExtendedResourceToleration plugin, or from a queue such as Kueue while they are gated or their Job is suspended.
 */
export function withLaterTolerations(template: Pod, isSuspendedJob: boolean): Pod {
  const { runtimeClassName, tolerations = [] } = template.spec;
  const later =
    runtimeClassName || isSuspendedJob || isGated(template) ? [{ operator: 'Exists' }] : forExtendedResources(template);
  return later.length > 0
    ? { ...template, spec: { ...template.spec, tolerations: [...tolerations, ...later] } }
    : template;
}

function forExtendedResources(template: Pod): Toleration[] {
  const names = allContainers(template).flatMap(({ resources }) => Object.keys(resources?.limits ?? {}));
  return [...new Set(names)].flatMap((key) =>
    key.includes('/') ? { key, operator: 'Exists', effect: 'NoSchedule' } : [],
  );
}
