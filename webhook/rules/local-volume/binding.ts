import type { IndexedNode, NodeIndex } from '../../cluster/nodes/node-index.js';
import type { Backing } from '../../cluster/pod-volumes.js';
import type { Finding } from '../rule.js';
import { clip } from '../wording.js';
import { describeHome, findHomes } from './homes.js';

export function checkBoundToHome(backings: Backing[], node: IndexedNode, nodes: NodeIndex): Finding | undefined {
  const home = findHomes(backings, nodes).find((each) => !each.nodes.has(node.slot));
  return (
    home && {
      id: 'local-volume/wrong-node',
      text: `the local volume of claim ${clip(home.claimName)} is on ${describeHome(home, nodes)}, not on ${node.name}.`,
      remedy: "Recreate the pod so that it is pinned, or bind it to the volume's node.",
      denies: true,
    }
  );
}
