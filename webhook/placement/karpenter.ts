import { isInstanceTypeKey, valueMatches, type Requirement } from '../kube/index.js';
import { own, remember } from '../util.js';
import { NODE_POOLS, type NodePool } from '../view/index.js';
import type { Autoscaler, Pool } from './pool.js';

const OWNER_LABELS = ['karpenter.sh/nodepool', 'karpenter.sh/provisioner-name'];

const expanded = new WeakMap<NodePool, Pool[]>();

export const karpenter: Autoscaler = {
  pools: (view) => [...view.all(NODE_POOLS)].flatMap((nodePool) => remember(expanded, nodePool, fromNodePool)),
  startupTaints: (view) =>
    [...view.all(NODE_POOLS)].flatMap(({ startupTaints }) => startupTaints.map(({ key }) => key)),
  refusesNamedNodes: ({ labels }) => OWNER_LABELS.some((key) => own(labels, key)),
};

function fromNodePool({ name, requirements, taints }: NodePool): Pool[] {
  const pool = (all: Requirement[], isOpen: boolean): Pool => {
    const fixed = all.filter(({ operator, values }) => operator === 'In' && values?.length === 1);
    const labels = Object.fromEntries(fixed.map(({ key, values = [] }) => [key, values.join()]));
    return { name, requirements: all, labels, taints, isOpen };
  };
  const ofType = requirements.filter(({ key }) => isInstanceTypeKey(key));
  const listing = ofType.find(({ operator }) => operator === 'In');
  if (!listing) return [pool(requirements, true)];
  const others = requirements.filter(({ key }) => !isInstanceTypeKey(key));
  return (listing.values ?? [])
    .filter((type) => ofType.every((requirement) => valueMatches(requirement, type)))
    .map((type) => pool([...others, { ...listing, values: [type] }], false));
}
