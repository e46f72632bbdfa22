// A file that is no snapshot has only the kinds that someone thought to export.
import { groupBy } from '../util.js';
import { ATTACHMENTS, backingsOf, CLAIMS, EVENTS, PODS, QUOTAS, VOLUME_SNAPSHOTS, VOLUMES } from '../view/index.js';
import type { Kind, PodRecord } from '../view/index.js';
import { NODE_POOL_LABEL, NODE_POOLS } from '../view/kinds/node-pools.js';
import { CSI_NODES, NODES } from '../view/kinds/nodes.js';
import { CAPACITIES, CLASSES, CSI_DRIVERS } from '../view/kinds/storage.js';
import type { Doubt, View, WritableView } from '../view/view.js';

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
  [NODES, 'it has their CSINodes or attachments', (view) => some(view, CSI_NODES) || some(view, ATTACHMENTS)],
  [CSI_NODES, 'CSI volumes are in use', usesCsiVolumes],
  [NODE_POOLS, 'its nodes belong to some', (view) => !view.nodes.labelled(NODE_POOL_LABEL).isEmpty],
  [CLASSES, 'its claims name some', (view) => some(view, CLAIMS, ({ className }) => className)],
  [CAPACITIES, 'a driver reports its capacity', (view) => some(view, CSI_DRIVERS, (each) => each.storageCapacity)],
  [VOLUMES, 'its claims are bound', (view) => some(view, CLAIMS, ({ volumeName, isLost }) => volumeName && !isLost)],
  [CLAIMS, 'its pods use some', (view) => some(view, PODS, ({ claimNames }) => claimNames.length > 0)],
  [CLAIMS, 'its volumes are bound', (view) => some(view, VOLUMES, ({ claimKey, offer }) => claimKey && !offer)],
  [PODS, 'volumes are attached', (view) => some(view, ATTACHMENTS)],
];

/** The kinds that the file lacks altogether, although its own objects depend on them. */
export function findUnknownKinds(view: View, present: ReadonlySet<Kind | undefined>): [Kind, Doubt][] {
  const remedy = 'Add them, or take the file with `stowage snapshot`.';
  const shown = SIGNS.filter(([kind, , hasSign]) => !present.has(kind) && hasSign(view));
  return groupBy(shown, ([kind]) => kind.kind).map(([[kind, sign]]) => [
    kind,
    { state: 'unknown', reason: `the cluster file has no ${kind.plural}, although ${sign}`, remedy },
  ]);
}

/**
 * Few files have these kinds, and nothing shows that the cluster has any, so they are unknown without a warning.
 * `fields` are those that a snapshot says it has.
 */
export function markUnseen(
  view: WritableView,
  present: ReadonlySet<Kind | undefined>,
  fields?: readonly string[],
): void {
  const kinds: Kind[] = [QUOTAS, VOLUME_SNAPSHOTS, EVENTS];
  for (const kind of kinds) {
    const isKept = kind.laterFields?.every((each) => fields?.includes(each));
    const isPartial = kind === EVENTS && fields !== undefined;
    if (isKept || (present.has(kind) && !isPartial)) continue;
    const reason = isPartial
      ? 'a snapshot from 0.2.0 has only those about volumes'
      : `the cluster file has no ${kind.plural}`;
    view.unknown.set(kind, { state: 'unknown', reason });
  }
}
