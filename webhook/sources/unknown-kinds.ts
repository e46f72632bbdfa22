// A file that is no snapshot has only the kinds that someone thought to export.
import { ATTACHMENTS, backingsOf, CLAIMS, CSI_NODES, NODES, PODS, VOLUMES } from '../view/index.js';
import type { Doubt, Kind, PodRecord, View } from '../view/index.js';
import { NODE_POOL_LABEL, NODE_POOLS } from '../view/kinds/node-pools.js';
import { CAPACITIES, CLASSES, CSI_DRIVERS } from '../view/kinds/storage.js';

function some<R>(view: View, kind: Kind<R>, test: (record: R) => unknown = () => true): boolean {
  for (const record of view.all(kind)) if (test(record)) return true;
  return false;
}

function usesCsiVolumes(view: View): boolean {
  const runsOnOne = (pod: PodRecord): boolean =>
    pod.isRunning && backingsOf(view, pod).some((each) => each.volume?.disk);
  return some(view, PODS, runsOnOne) || some(view, ATTACHMENTS, ({ isAttached }) => isAttached);
}

/** Each kind, with the sign that the cluster has some, as a clause and as a test. */
const SIGNS: readonly [Kind, string, (view: View) => boolean][] = [
  [NODES, 'its pods are on nodes', (view) => some(view, PODS, ({ nodeName }) => nodeName)],
  [CSI_NODES, 'CSI volumes are in use', usesCsiVolumes],
  [NODE_POOLS, 'its nodes belong to some', (view) => !view.nodes.labelled(NODE_POOL_LABEL).isEmpty],
  [CLASSES, 'its claims name some', (view) => some(view, CLAIMS, ({ className }) => className)],
  [CAPACITIES, 'a driver reports its capacity', (view) => some(view, CSI_DRIVERS, (each) => each.storageCapacity)],
  [VOLUMES, 'its claims are bound', (view) => some(view, CLAIMS, ({ volumeName, isLost }) => volumeName && !isLost)],
  [CLAIMS, 'its pods use some', (view) => some(view, PODS, ({ claimNames }) => claimNames.length > 0)],
  [PODS, 'volumes are attached', (view) => some(view, ATTACHMENTS)],
];

/** The kinds that the file lacks altogether, although its own objects depend on them. */
export function findUnknownKinds(view: View, present: ReadonlySet<Kind | undefined>): [Kind, Doubt][] {
  const remedy = 'Add them, or take the file with `stowage snapshot`.';
  return SIGNS.filter(([kind, , hasSign]) => !present.has(kind) && hasSign(view)).map(([kind, sign]) => [
    kind,
    { state: 'unknown', reason: `the cluster file has no ${kind.plural}, although ${sign}`, remedy },
  ]);
}
