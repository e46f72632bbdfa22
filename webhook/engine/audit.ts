import { objectKey, type Pod } from '../kube/index.js';
import { RULES, type Finding } from '../rules/index.js';
import { byName } from '../util.js';
import { PODS, toPodRecord, type WritableView } from '../view/index.js';
import { judgeBinding } from './bindings.js';
import type { Config } from './config.js';
import { Engine } from './engine.js';
import type { AppliedFinding } from './verdict.js';

/** In order of urgency. A pod that can never run may be admitted all the same, with a warning. */
export const POD_FATES = ['denied', 'never-runs', 'patched', 'not-checked'] as const;
export type PodFate = (typeof POD_FATES)[number];

/** What Stowage would do to an existing pod if it were created again. */
export interface PodFinding extends Pick<Finding, 'id' | 'text' | 'remedy'> {
  /** As `namespace/name`. */
  pod: string;
  /** As `namespace/Kind/name`. */
  workload?: string;
  outcome: PodFate;
}

/** The whole of `stowage report`, as `-o json` prints it. Each rule's audit adds its own fields. */
export interface Audit {
  nodeCount: number;
  podsWithVolumes: number;
  pods: PodFinding[];
}

/** In the order of their parts of the report. */
export const AUDITS = RULES.toSorted(byName).flatMap(({ audit }) => audit ?? []);

/** A rule in warn mode counts as enforced: the point is to learn what enforcing it would do. */
export async function audit(view: WritableView, pods: readonly Pod[], config: Config): Promise<Audit> {
  // `ignore` is for warnings, and would hide what warn mode says.
  const engine = new Engine({ view }, { ...config, ignore: [] });
  const findings: PodFinding[] = [];
  for (const pod of pods)
    if (pod.metadata?.deletionTimestamp === undefined) findings.push(...(await auditPod(pod, engine)));
  return {
    nodeCount: view.nodes.size,
    podsWithVolumes: pods.length,
    ...AUDITS.reduce((all, each) => ({ ...all, ...each.collect(view, config) }), {}),
    pods: findings.sort((a, b) => (a.pod === b.pod ? 0 : a.pod < b.pod ? -1 : 1)),
  };
}

/**
 * A new pod has no node yet: with `nodeName` kept, no pod would ever be steered or pinned. Whether its present node suits
 * it is asked apart. A patch that the pod already has stays, and so is not reported again.
 */
async function auditPod(pod: Pod, engine: Engine): Promise<PodFinding[]> {
  const record = toPodRecord(pod);
  const { namespace, nodeName } = record;
  const object = { metadata: { ...pod.metadata, uid: undefined }, spec: { ...pod.spec, nodeName: undefined } };
  const { findings } = await engine.admit({ operation: 'CREATE', kind: PODS, namespace, object });
  if (nodeName !== undefined && !findings.some(({ severity }) => severity === 'denial')) {
    // The node's usage has the pod's own volumes already, so it is never faulted for filling it.
    const onNode = await engine.failingOpen(record, (scope) => ({
      findings: judgeBinding(record, nodeName, scope.view.usage(nodeName), scope),
    }));
    findings.unshift(...onNode.findings);
  }
  const workload = record.workload?.split('/', 3).join('/');
  return findings.flatMap((finding) => {
    const [{ id, text, remedy }, outcome] = [finding, fateOf(finding)];
    return outcome ? { pod: objectKey(record), workload, outcome, id, text, remedy } : [];
  });
}

function fateOf({ severity, effect }: AppliedFinding): PodFate | undefined {
  if (effect === 'unchecked') return 'not-checked';
  if (severity === 'denial') return effect === 'warned' ? 'never-runs' : 'denied';
  return severity === 'patch' ? 'patched' : undefined;
}
