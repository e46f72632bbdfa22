// Which verdicts are affected when the view lacks objects of one namespace.
import type { Kind } from './kind.js';
import { isSystemNamespace } from './kinds/autoscaler-status.js';
import type { Node } from './kinds/nodes.js';
import { CAPACITIES } from './kinds/storage.js';
import type { NodeIndex } from './node-index.js';
import type { Shares } from './shares.js';

type Nodes = Readonly<{ nodes: NodeIndex }>;

const clusterOfNode = ({ cluster }: Node): string => cluster ?? '';

/** A management cluster holds the machine groups of other clusters too. Its own nodes say which Cluster it is. */
export function ownClusters({ nodes }: Nodes): string[] {
  return Array.from(nodes.partition(clusterOfNode).groups, ({ value }) => value).filter(Boolean);
}

/** Whether objects of a kind in the namespace `where` affect a verdict in `namespace`. '' means cluster-scoped. */
export function affectsVerdict(kind: Kind, where: string, namespace: string | undefined, view: Nodes): boolean {
  if (where === '' || where === namespace || kind === CAPACITIES) return true;
  if (!kind.isAdvisory || kind.concernsOwnNamespace) return false;
  return isSystemNamespace(where) || ownClusters(view).some((cluster) => cluster.startsWith(`${where}/`));
}

/** Why the view lacks objects of these kinds that a verdict in this namespace rests on, if it does. */
export function gapIn(
  view: Nodes & { shares: Shares<Kind> },
  kinds: readonly Kind[],
  namespace?: string,
): string | undefined {
  for (const [where, gaps] of view.shares.gaps) {
    const kind = kinds.find((each) => gaps.has(each) && affectsVerdict(each, where, namespace, view));
    if (kind)
      return `${where === namespace ? 'this' : 'a'} namespace has more or larger ${kind.plural} than Stowage keeps`;
  }
  return undefined;
}
