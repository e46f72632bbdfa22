import { spend, warmUp } from '../budget.js';
import { isInstanceTypeKey, valueMatches, type Labels } from '../kube/index.js';
import { own, remember } from '../util.js';
import { NODE_POOLS, type NodePool } from '../view/index.js';
import type { Autoscaler, Pool } from './pool.js';

const OWNER_LABELS = ['karpenter.sh/nodepool', 'karpenter.sh/provisioner-name'];
/** More than any cloud has. A longer list counts as none, and so as able to bring any type. */
const MAX_LISTED_TYPES = 2000;

const pools = new WeakMap<NodePool, Pool>();

export const karpenter: Autoscaler = {
  kinds: [NODE_POOLS],
  pools: (view) => [...view.all(NODE_POOLS)].map((each) => remember(pools, each, () => warmUp(5, () => toPool(each)))),
  startupTaints: (view) =>
    [...view.all(NODE_POOLS)].flatMap(({ startupTaints }) => startupTaints.map(({ key }) => key)),
  refusesNamedNodes: ({ labels }) => OWNER_LABELS.some((key) => own(labels, key)),
};

function toPool({ name, requirements, taints }: NodePool): Pool {
  const fixed = requirements.filter(({ operator, values }) => operator === 'In' && values?.length === 1);
  const labels = Object.fromEntries(fixed.map(({ key, values = [] }) => [key, values.join()]));
  const ofType = requirements.filter(({ key }) => isInstanceTypeKey(key));
  const listing = ofType.find(({ operator, values = [] }) => operator === 'In' && values.length <= MAX_LISTED_TYPES);
  if (!listing) return { name, requirements, labels, taints, isOpen: true };

  const others = requirements.filter(({ key }) => !isInstanceTypeKey(key));
  const types = (listing.values ?? []).filter((type) => ofType.every((r) => r === listing || valueMatches(r, type)));
  const ofTypes = (values: string[], known: Labels): Pool => {
    spend(2);
    return { name, requirements: others.concat({ ...listing, values }), labels: known, taints, isOpen: false };
  };
  return {
    ...ofTypes(types, labels),
    byType: types.map((type) => ofTypes([type], { ...labels, [listing.key]: type })),
  };
}
