// A file that is no snapshot has only the kinds that someone thought to export.
import { ATTACHMENTS, backingsOf, CLAIMS, CSI_NODES, NODES, PODS, VOLUMES } from '../view/index.js';
import type { Doubt, Kind, PodRecord, View } from '../view/index.js';
import { NODE_POOL_LABEL, NODE_POOLS } from '../view/kinds/node-pools.js';
import { CAPACITIES, CLASSES, CSI_DRIVERS } from '../view/kinds/storage.js';

interface Dependency {
  kind: Kind;
  /** Completes "the file has none, although". */
  reason: string;
  isNeeded: (view: View) => boolean;
}

function some<R>(view: View, kind: Kind<R>, test: (record: R) => unknown = () => true): boolean {
  for (const record of view.all(kind)) if (test(record)) return true;
  return false;
}

const runsOnCsiVolume =
  (view: View) =>
  (pod: PodRecord): boolean =>
    pod.isRunning && backingsOf(view, pod).some(({ volume }) => volume?.disk);

const DEPENDENCIES: readonly Dependency[] = [
  { kind: NODES, reason: 'its pods are on nodes', isNeeded: (view) => some(view, PODS, (pod) => pod.nodeName) },
  {
    kind: CSI_NODES,
    reason: 'CSI volumes are in use',
    isNeeded: (view) => some(view, PODS, runsOnCsiVolume(view)) || some(view, ATTACHMENTS, (each) => each.isAttached),
  },
  {
    kind: NODE_POOLS,
    reason: 'its nodes belong to some',
    isNeeded: (view) => !view.nodes.labelled(NODE_POOL_LABEL).isEmpty,
  },
  { kind: CLASSES, reason: 'its claims name some', isNeeded: (view) => some(view, CLAIMS, (claim) => claim.className) },
  {
    kind: CAPACITIES,
    reason: 'a driver reports its capacity',
    isNeeded: (view) => some(view, CSI_DRIVERS, (each) => each.storageCapacity),
  },
  {
    kind: VOLUMES,
    reason: 'its claims are bound',
    isNeeded: (view) => some(view, CLAIMS, (each) => each.volumeName && !each.isLost),
  },
  { kind: CLAIMS, reason: 'its pods use some', isNeeded: (view) => some(view, PODS, (pod) => pod.claimNames.length) },
  { kind: PODS, reason: 'volumes are attached', isNeeded: (view) => some(view, ATTACHMENTS) },
];

/** The kinds that the file lacks altogether, although its own objects depend on them. */
export function findUnknownKinds(view: View, present: ReadonlySet<Kind | undefined>): [Kind, Doubt][] {
  const remedy = 'Add them, or take the file with `stowage snapshot`.';
  return DEPENDENCIES.filter(({ kind, isNeeded }) => !present.has(kind) && isNeeded(view)).map(({ kind, reason }) => [
    kind,
    { state: 'unknown', reason: `the cluster file has no ${kind.plural}, although ${reason}`, remedy },
  ]);
}
