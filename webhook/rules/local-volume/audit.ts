import { objectKey } from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, isLocal, VOLUMES, type Claim, type View, type Volume } from '../../view/index.js';
import { named, someOf, type Context, type Section } from '../kit.js';
import type { Finding, Settings } from './declarations.js';
import { isNodeGone, namedNodes } from './local-claims.js';
import { NODE_GONE_REMEDY } from './validate.js';

/** A local PersistentVolume whose node is not in the cluster. */
interface StrandedVolume {
  name: string;
  /** The nodes that its affinity names. */
  nodes: string[];
  /** As `namespace/name`. */
  claim?: string;
}

const UNCLAIMED_REMEDY = 'If the node is lost for good, and so is the data, delete the PersistentVolume.';

const byVolume = ({ volumeName }: Claim): string | undefined => volumeName;

function asStrandedVolume(volume: Volume, view: View): StrandedVolume | undefined {
  if (!isLocal(volume, view.nodes) || !isNodeGone(volume, view.nodes)) return undefined;
  const [claim] = [...view.where(CLAIMS, byVolume, volume.name)].map(objectKey).sort();
  return { name: volume.name, nodes: namedNodes(volume), claim };
}

export function checkStranded(volume: Volume, { view }: Context<Settings>): Finding | undefined {
  const found = asStrandedVolume(volume, view);
  if (!found) return undefined;
  const text = `the local volume${found.claim ? ` of claim ${found.claim}` : ''} is on ${named('node', found.nodes)}, which is not in the cluster.`;
  return {
    id: 'local-volume/node-gone',
    text,
    remedy: found.claim ? NODE_GONE_REMEDY : UNCLAIMED_REMEDY,
    field: ['spec', 'nodeAffinity'],
  };
}

export function auditStranded(view: View): { data: object; sections: Section[] } {
  const strandedVolumes = [...view.all(VOLUMES)].flatMap((each) => asStrandedVolume(each, view) ?? []).sort(byName);
  const rows = strandedVolumes.map(({ name, nodes, claim = '-' }) => [name, someOf(nodes) || '?', claim]);
  const remedy = strandedVolumes.some(({ claim }) => claim) ? NODE_GONE_REMEDY : UNCLAIMED_REMEDY;
  const blocks = [{ header: ['VOLUME', 'NODE', 'CLAIM'], rows, remedy }];
  return { data: { strandedVolumes }, sections: [{ title: 'Local volumes whose node is gone', blocks }] };
}
