import { resolvePlacedPod } from '../cluster/pod-volumes.js';
import type { PlacedPod } from '../cluster/records/pod.js';
import type { Usage } from '../cluster/usage.js';
import type { ClusterView } from '../cluster/view.js';
import type { Config } from '../config.js';
import { checkNodeHasRoom } from '../rules/attach-limit/binding.js';
import { checkBoundToHome } from '../rules/local-volume/binding.js';
import { modeOf, skippedRules } from './modes.js';
import { report, type Report } from './verdict.js';

export interface Binding {
  pod: PlacedPod;
  nodeName: string;
}

const GUARDING_RULES = ['local-volume', 'attach-limit'] as const;

export function isGuarded(namespace: string, view: ClusterView, config: Config): boolean {
  return GUARDING_RULES.some((rule) => modeOf(rule, config, view, namespace) !== 'off');
}

export function judgeBinding({ pod, nodeName }: Binding, usage: Usage, view: ClusterView, config: Config): Report[] {
  const node = view.nodes.get(nodeName);
  if (!node) return [];
  const backings = resolvePlacedPod(view, pod);
  const findings = {
    // A pod that skips the rule has no pin to follow. A full node is its neighbours' problem too, so that check stays.
    'local-volume': skippedRules(pod.skip).includes('local-volume')
      ? undefined
      : checkBoundToHome(backings, node, view.nodes),
    'attach-limit': checkNodeHasRoom(backings, node, usage, view.nodes, config),
  };
  return GUARDING_RULES.flatMap((rule) => {
    const [finding, mode] = [findings[rule], modeOf(rule, config, view, pod.namespace)];
    // Only the cluster-wide mode caps nodes, and without a cap the scheduler would offer the full node for ever.
    const isEnforced = mode === 'enforce' && (rule !== 'attach-limit' || modeOf(rule, config, view) === 'enforce');
    return finding && mode !== 'off' ? report(finding, isEnforced ? 'denied' : 'would-deny') : [];
  });
}
