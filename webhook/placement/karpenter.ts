import { labelRequirements } from '../kube/index.js';
import { getOwn } from '../util.js';
import { NODE_POOL_LABEL, NODE_POOLS, whyUnavailable, type NodePool, type View } from '../view/index.js';
import { anyPrefixedLabel, poolsOfKind, type Autoscaler, type PoolFacts } from './pool.js';

const OWNER_LABELS = [NODE_POOL_LABEL, 'karpenter.sh/provisioner-name'];
const AUTO_MODE = 'eks.amazonaws.com';
const AUTO_MODE_LABELS = labelRequirements({ 'eks.amazonaws.com/compute-type': 'auto' });
const KNOWN_PROVIDERS = ['karpenter.k8s.aws', AUTO_MODE, 'karpenter.azure.com'];

/** The labels that a pod may ask for although the NodePool does not define them. For any other, it gets no node. */
const WELL_KNOWN = [
  /^karpenter\./,
  /^topology\./,
  /^(node\.)?kubernetes\.io\/(arch|os|windows-build)$/,
  /^eks\.amazonaws\.com\/(instance-|capacity-reservation-|placement-group-|compute-type$|nodeclass$)/,
  /^kubernetes\.azure\.com\/(sku-|(cluster|mode|scalesetpriority|priority|os-sku|fips_enabled)$)/,
];

export const karpenter: Autoscaler = {
  kinds: [NODE_POOLS],
  pools: (view) =>
    poolsIn(
      view,
      [...view.all(NODE_POOLS)].filter((nodePool) => bringsNodes(nodePool, view)),
    ),
  startupTaints: (view) =>
    [...view.all(NODE_POOLS)].flatMap(({ startupTaints }) => startupTaints.map(({ key }) => key)),
  refusesNamedNodes: ({ labels }) => OWNER_LABELS.some((key) => getOwn(labels, key)),
  // Before 1.5 it adds no node for a pod whose preference names a node. It also tries only the heaviest preference.
  misreadsPreference: (view, podHasPreferences) =>
    [...view.all(NODE_POOLS)].some(({ isRecent }) => podHasPreferences || !isRecent),
};

const poolsIn = poolsOfKind(NODE_POOLS, (nodePool) => [factsOf(nodePool)]);

/** A static pool ignores pending pods, but does create nodes until it has its replicas. */
function bringsNodes({ name, replicas, isDeleted }: NodePool, { nodes }: View): boolean {
  if (isDeleted || replicas === undefined) return !isDeleted;
  const ready = [...nodes.each(nodes.labelled(NODE_POOL_LABEL, name))].filter((node) => !whyUnavailable(node));
  return ready.length < replicas;
}

function factsOf({ name, requirements, minValues, taints, provider, replicas, isUnready }: NodePool): PoolFacts {
  const isKnown = provider === undefined || KNOWN_PROVIDERS.includes(provider);
  return {
    name,
    noun: 'NodePool',
    origin: 'Karpenter',
    requirements: provider === AUTO_MODE ? [...requirements, ...AUTO_MODE_LABELS] : requirements,
    mayHave: isKnown ? (key) => WELL_KNOWN.some((pattern) => pattern.test(key)) : anyPrefixedLabel,
    taints,
    selector: { [NODE_POOL_LABEL]: name },
    minValues,
    doubt: isUnready ? 'not ready' : replicas === undefined ? undefined : 'starting',
  };
}
