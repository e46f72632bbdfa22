// The warning for a person who evicts a pod that can run on no other node.
import type { Pod } from '../../kube/index.js';
import { kindsBehindTargets, Neighbours } from '../../placement/index.js';
import { CSI_NODES, PODS } from '../../view/index.js';
import { clip } from '../kit.js';
import { batchesOf } from './batches.js';
import { Census } from './census.js';
import type { Finding, PlanContext } from './declarations.js';
import { sceneOf } from './drain.js';
import { fateOf, replacementOf, toleratesCordon } from './movers.js';
import { findPlaces } from './places.js';
import { poolsFor } from './pools.js';
import { FirstRoom } from './room.js';
import { lacksVolumes, stranded } from './verdicts.js';

/** `siblings` are some other pods of its workload. The rest are not known, and so rule out no node. */
export function checkEviction(pod: Pod, siblings: readonly Pod[], context: PlanContext): Finding | undefined {
  const { nodeName = '' } = pod.spec;
  const population = { on: () => [], neighbours: new Neighbours([pod, ...siblings]), lacks: 'most pods' } as const;
  const scene = sceneOf({ nodeNames: [nodeName], isRemoval: false, population }, context);
  if (scene.leaving.isEmpty || fateOf(pod, scene) !== 'moves') return undefined;
  const subject = replacementOf(pod, scene);
  if (subject.volumes.length === 0 || lacksVolumes(subject) || toleratesCordon(subject)) return undefined;

  const room = new FirstRoom(scene.view, scene.config);
  const batches = batchesOf([{ pod, subject }], scene, room);
  findPlaces(batches, new Census(scene, batches), room);
  const [batch] = batches;
  if (!batch?.possible.isEmpty) return undefined;
  const { id, text } = stranded(batch.movers[0], batch, scene);
  // Even a pool that is only guessed at may bring a node.
  if (id !== 'plan/tied-to-node' && poolsFor(subject, scene).length > 0) return undefined;
  return {
    id: 'plan/last-node',
    text: `pod ${clip(pod.metadata?.name ?? '')} can run on no other node than ${clip(nodeName)}: ${text}`,
    remedy: `It will wait while that node is cordoned. See \`stowage plan drain ${clip(nodeName)}\`.`,
    field: [],
    restsOn: [...kindsBehindTargets(subject), CSI_NODES, PODS],
  };
}
