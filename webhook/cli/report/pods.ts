import { objectKey } from '../../cluster/kinds.js';
import { toPlacedPod, type PlacedPod } from '../../cluster/records/pod.js';
import type { Pod } from '../../cluster/schema/pod.js';
import type { ClusterStore } from '../../cluster/store.js';
import type { Config } from '../../config.js';
import { judgeBinding } from '../../engine/bindings.js';
import { Engine } from '../../engine/engine.js';
import type { Report } from '../../engine/verdict.js';
import type { FindingId } from '../../finding-ids.js';

/** In order of urgency. A StatefulSet's or DaemonSet's pod that can never run is admitted, with a warning. */
export const POD_OUTCOMES = ['denied', 'never-runs', 'patched', 'not-checked'] as const;
export type PodOutcome = (typeof POD_OUTCOMES)[number];

/** What Stowage would do to an existing pod if it were created again. */
export interface PodFinding extends Pick<Report, 'id' | 'text' | 'remedy'> {
  /** As `namespace/name`. */
  pod: string;
  /** As `namespace/Kind/name`. */
  workload?: string;
  outcome: PodOutcome;
}

const NEVER_RUNS: readonly FindingId[] = ['attach-limit/exceeded', 'local-volume/conflict'];

/** A rule in warn mode counts as enforced: the point is to learn what enforcing it would do. */
export async function auditPods(pods: readonly Pod[], store: ClusterStore, config: Config): Promise<PodFinding[]> {
  // `ignore` is for warnings, and would hide what warn mode says.
  const engine = new Engine({ store }, { ...config, ignore: [] });
  const findings: PodFinding[] = [];
  for (const pod of pods) {
    if (pod.metadata?.deletionTimestamp !== undefined) continue;
    const placed = toPlacedPod(pod);
    for (const report of await judge(pod, placed, engine)) {
      const { id, text, remedy } = report;
      const outcome = outcomeOf(report);
      if (outcome) findings.push({ pod: objectKey(placed), workload: placed.workload, outcome, id, text, remedy });
    }
  }
  return findings.sort((a, b) => (a.pod === b.pod ? 0 : a.pod < b.pod ? -1 : 1));
}

/**
 * A new pod has no node yet: with `nodeName` kept, no pod would ever be steered or pinned. Whether its present node has
 * its local volumes is asked apart. A patch that the pod already has stays, and so is not reported again.
 */
async function judge(pod: Pod, placed: PlacedPod, engine: Engine): Promise<Report[]> {
  const { namespace, nodeName } = placed;
  const object = { metadata: { ...pod.metadata, uid: undefined }, spec: { ...pod.spec, nodeName: undefined } };
  const { reports } = await engine.admit({ operation: 'CREATE', kind: { group: '', kind: 'Pod' }, namespace, object });
  if (nodeName === undefined || reports.some(({ id }) => NEVER_RUNS.includes(id))) return reports;
  const { store } = engine.source;
  // A full node is no fault of this pod, and shows among the slots.
  const refusals = judgeBinding({ pod: placed, nodeName }, store.usage(nodeName), store, engine.config);
  return [...refusals.filter(({ id }) => id === 'local-volume/wrong-node'), ...reports];
}

function outcomeOf({ id, effect }: Report): PodOutcome | undefined {
  if (effect === 'denied' || effect === 'would-deny') return 'denied';
  if (effect === 'patched' || effect === 'would-patch') return 'patched';
  if (effect === 'unchecked') return 'not-checked';
  return NEVER_RUNS.includes(id) ? 'never-runs' : undefined;
}
