import { PATCHED, readPatched } from '../cluster/patched.js';
import type { Pod } from '../cluster/schema/pod.js';
import type { ClusterView } from '../cluster/view.js';
import { MODES, type Config, type Mode } from '../config.js';
import { RULE_NAMES, type RuleName } from '../finding-ids.js';
import type { Finding } from '../rules/rule.js';
import { quote } from '../rules/wording.js';

const MODE_LABEL = 'stowage.dev/mode';
const SKIP_ANNOTATION = 'stowage.dev/skip';

/** A namespace's label overrides the config. Pass no namespace for a cluster-scoped object. */
export function modeOf(rule: RuleName, config: Config, view: ClusterView, namespace?: string): Mode {
  const label = namespace === undefined ? undefined : modeLabel(view, namespace);
  return MODES.find((mode) => mode === label) ?? config.rules[rule] ?? config.mode;
}

/** The rules that apply to a pod, in order. */
export function activeRules(pod: Pod, namespace: string, config: Config, view: ClusterView): [RuleName, Mode][] {
  const skipped = skippedRules(pod.metadata?.annotations?.[SKIP_ANNOTATION]);
  return RULE_NAMES.map((rule): [RuleName, Mode] => [rule, modeOf(rule, config, view, namespace)]).filter(
    ([rule, mode]) => mode !== 'off' && !skipped.includes(rule),
  );
}

/** Settings on the pod or its namespace that Stowage has to ignore. */
export function findBadSettings(pod: Pod, namespace: string, view: ClusterView): Finding[] {
  const findings: Finding[] = [];
  const add = (text: string, remedy: string): number => findings.push({ id: 'stowage/bad-annotation', text, remedy });
  const label = modeLabel(view, namespace);
  if (label !== undefined && !MODES.some((mode) => mode === label)) {
    add(`the namespace's label ${MODE_LABEL} is ${quote(label)}, and is ignored.`, `Use one of: ${MODES.join(', ')}.`);
  }
  const unknown = skippedRules(pod.metadata?.annotations?.[SKIP_ANNOTATION]).find(
    (name) => !RULE_NAMES.some((rule) => rule === name),
  );
  if (unknown !== undefined) {
    add(`${SKIP_ANNOTATION} names ${quote(unknown)}, which is no rule.`, `Use any of: ${RULE_NAMES.join(', ')}.`);
  }
  if (!readPatched(pod)) add(`${PATCHED} is not a record that Stowage wrote, and is ignored.`, 'Remove it.');
  return findings;
}

function modeLabel(view: ClusterView, namespace: string): string | undefined {
  return view.namespace(namespace)?.metadata.labels?.[MODE_LABEL];
}

export function skippedRules(annotation: string | undefined): string[] {
  const names = annotation?.split(',') ?? [];
  return names.map((name) => name.trim()).filter(Boolean);
}
