import { canonicalKey, requirementsOf } from '../../kube/index.js';
import { antiAffinityKeys, findPlacement, volumeConstraints } from '../../placement/index.js';
import { getOwn, groupBy } from '../../util.js';
import type { Workload } from '../../workloads/index.js';
import { describeRequirement, named } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

/** Warns if the volumes of several replicas confine them to fewer nodes or zones than anti-affinity needs. */
export function checkAntiAffinity(subject: Subject, _: Workload, ordinals: readonly Subject[]): Finding | undefined {
  const keys = ordinals.length > 1 ? antiAffinityKeys(subject) : [];
  if (keys.length === 0) return undefined;
  for (const together of groupBy(ordinals, (each) => [...volumeConstraints(each).keys()])) {
    for (const key of together.length > 1 ? keys : []) {
      const values = domainsOf(together[0], key, together.length);
      // The volumes are not the cause if no more pods would fit without them.
      if (!values || domainsOf({ ...subject, volumes: [] }, key, values.length + 1)) continue;
      const names = together.map(({ pod }) => pod.metadata?.name ?? '');
      return {
        id: 'topology/anti-affinity',
        text: `the volumes of ${named('pod', names, 3)} are all on ${describeRequirement({ key, operator: 'In', values })}, where required anti-affinity allows only ${values.length} of these ${names.length}.`,
        remedy:
          'Make the anti-affinity preferred, or move the data of the others. A class with WaitForFirstConsumer prevents this.',
        field: ['spec', 'affinity', 'podAntiAffinity'],
      };
    }
  }
  return undefined;
}

/** The values of the key among the pod's targets, if there are some, but fewer than are needed. */
function domainsOf(subject: Subject, key: string, needed: number): string[] | undefined {
  const { nodes, pools } = findPlacement(subject);
  const isFixed = [...volumeConstraints(subject).keys()].some((terms) =>
    terms.flatMap(requirementsOf).some((each) => canonicalKey(each.key) === canonicalKey(key)),
  );
  if (pools.length > 0 && !isFixed) return undefined;
  const values = new Set<string>();
  for (const { labels } of subject.view.nodes.each(nodes)) {
    const value = getOwn(labels, key);
    // Anti-affinity does not apply on a node that lacks the key.
    if (value === undefined || values.add(value).size >= needed) return undefined;
  }
  return values.size > 0 ? [...values] : undefined;
}
