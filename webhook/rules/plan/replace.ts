// The nodes that `--replace-with` brings.
import {
  GCE_PD,
  instanceTypeLabel,
  INSTANCE_TYPE_LABELS,
  isInstanceTypeKey,
  isNodeScopedKey,
  isTemporaryTaint,
} from '../../kube/index.js';
import type { Labels } from '../../kube/index.js';
import { labelOfType } from '../../placement/index.js';
import { remember } from '../../util.js';
import {
  CSI_NODES,
  NODES,
  union,
  type IndexedNode,
  type Node,
  type View,
  type WritableView,
} from '../../view/index.js';
import { knownTypes, lookUp } from '../attach-limit/catalog/index.js';
import type { Settings } from '../attach-limit/declarations.js';
import { declaredLimit, entriesOf } from '../attach-limit/limits.js';
import { CannotCheck } from '../general.js';
import { clip } from '../kit.js';

export interface NewLimit {
  driver: string;
  limit: number;
  source: string;
}

export interface Replaced {
  view: WritableView;
  replacements: Map<string, IndexedNode>;
  limits: NewLimit[];
}

export function replaceNodes(nodes: readonly IndexedNode[], type: string, before: View, config: Settings): Replaced {
  const view = before.fork();
  const [replacements, limits] = [new Map<string, IndexedNode>(), new Map<string, NewLimit>()];
  const reported = reportedBy(type, before);
  for (const old of nodes) {
    // No node can have this name.
    const name = `${old.name}+new`;
    const labels = labelsOf(old, name, type, before);
    const drivers = entriesOf(old).map(({ driver, reported: count }, index) => {
      const found = limitOf(driver, { labels, old, count, reported: reported.get(driver) }, config);
      if (found) remember(limits, JSON.stringify(found), () => found);
      return { ...old.drivers[index], driver, count: found?.limit };
    });
    const taints = old.taints.filter(({ key }) => !isTemporaryTaint(key));
    const node: Node = {
      ...old,
      name,
      labels,
      taints,
      legacyLimits: {},
      unsettledAt: undefined,
      annotations: undefined,
    };
    view.table(NODES).set(name, { ...node, drivers: [] });
    view.table(CSI_NODES).set(name, { drivers });
    replacements.set(old.name, view.nodes.get(name) as IndexedNode);
  }
  return { view, replacements, limits: [...limits.values()] };
}

/** The labels that name the node, or follow from its type, change with it. */
function labelsOf(old: IndexedNode, name: string, type: string, { nodes }: View): Labels {
  const changed = Object.entries(old.labels).map(([key, value]): [string, string] => {
    if (isNodeScopedKey(key) && nodes.labelled(key, value).size === 1) return [key, name];
    if (key.endsWith('kubernetes.io/arch')) return [key, architectureOf(type, old, nodes) ?? value];
    return [key, isInstanceTypeKey(key) ? type : (labelOfType(type, key) ?? value)];
  });
  return { ...Object.fromEntries(changed), [INSTANCE_TYPE_LABELS[0]]: type };
}

/** The Arm types of AWS, Google Cloud and Azure. */
const ARM_TYPE = /^(a1\.|[a-z]+\d+g[\w-]*\.|(t2a|c4a|n4a|a4x)-|standard_[a-z]+[\d-]+p)/i;
/** Such as e2-medium or n2d-highmem-8. */
const GCE_TYPE = /^[a-z]+\d[a-z]*-(micro|small|medium|[a-z]+-\w[\w-]*)$/;

function nodesOfType(type: string, nodes: View['nodes']): Iterable<IndexedNode> {
  return nodes.each(union(INSTANCE_TYPE_LABELS.map((key) => nodes.labelled(key, type))));
}

/** Undefined if nothing shows that it differs from the old node's. */
function architectureOf(type: string, old: IndexedNode, nodes: View['nodes']): string | undefined {
  const [sample] = nodesOfType(type, nodes);
  const byName = ARM_TYPE.test(type)
    ? 'arm64'
    : ARM_TYPE.test(instanceTypeLabel(old.labels)?.value ?? '')
      ? 'amd64'
      : undefined;
  return sample?.labels['kubernetes.io/arch'] ?? byName;
}

/** By driver, the lowest count that a node of this type reports. */
function reportedBy(type: string, { nodes }: View): Map<string, number> {
  const lowest = new Map<string, number>();
  for (const node of nodesOfType(type, nodes))
    for (const { driver, reported } of entriesOf(node))
      if (reported !== undefined) lowest.set(driver, Math.min(lowest.get(driver) ?? Infinity, reported));
  return lowest;
}

interface Known {
  labels: Labels;
  old: IndexedNode;
  /** What the old node reports. */
  count?: number;
  /** What nodes of the new type report. */
  reported?: number;
}

function limitOf(driver: string, known: Known, config: Settings): NewLimit | undefined {
  const [declared, expected] = [declaredLimit(config, driver, known.labels)?.max, expectedLimit(driver, known)];
  if (declared !== undefined && declared < (expected?.limit ?? Infinity))
    return { driver, limit: declared, source: 'declared in `limits`' };
  const type = instanceTypeLabel(known.labels)?.value ?? '';
  const isMistyped = driver === GCE_PD && known.reported === undefined && !GCE_TYPE.test(type);
  if (!isMistyped && (expected || knownTypes(driver).length === 0)) return expected && { driver, ...expected };
  const reason = `no node is of the type ${clip(type)}, and the catalog of ${clip(driver)} does not have it`;
  throw new CannotCheck('stowage/stale-view', reason, 'Check its spelling, or declare its limit under `limits`.');
}

function expectedLimit(driver: string, { labels, old, count, reported }: Known): Omit<NewLimit, 'driver'> | undefined {
  if (reported !== undefined) return { limit: reported, source: 'reported by nodes of that type' };
  const [entry, oldEntry] = [labels, old.labels].map((each) => lookUp(driver, instanceTypeLabel(each)?.value));
  const isListed = entry !== lookUp(driver, undefined);
  // A catalog that names every type has its figure for the others only as a guess.
  if (!isListed && knownTypes(driver).length > 0) return undefined;
  if (entry && (isListed || oldEntry !== entry || count === undefined))
    return { limit: entry.max, source: 'from the catalog' };
  return count === undefined ? undefined : { limit: count, source: 'as on the old node' };
}
