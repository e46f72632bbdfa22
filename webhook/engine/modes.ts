import type { Labels, Pod } from '../kube/index.js';
import { annotationField, BAD_SETTING, IGNORABLE_IDS, inNamespaceLabel, quote, RULES } from '../rules/index.js';
import type { Context, Finding, Location, Rule } from '../rules/index.js';
import { MODES, type Mode } from '../settings.js';
import { IGNORE, listedIn, NAMESPACES, PATCHED, SKIP } from '../view/index.js';
import type { Config } from './config.js';

const MODE_LABEL = 'stowage.dev/mode';

/** `label` is the mode of the namespace. `check --mode` replaces every mode but `off`. */
export function modeOf({ name }: Rule, config: Config, label?: Mode): Mode {
  const stated = label ?? config.rules[name];
  return stated === 'off' ? stated : (config.forcedMode ?? stated ?? config.mode);
}

/** The rules that are on in a namespace, whose label overrides the config, without those that a pod skips. */
export function activeRules({ view, namespace, config }: Context<Config>, skip?: string): [Rule, Mode][] {
  const label = view.get(NAMESPACES, namespace)?.labels?.[MODE_LABEL];
  const [override, skipped] = [MODES.find((mode) => mode === label), listedIn(skip)];
  return RULES.map((rule): [Rule, Mode] => [rule, modeOf(rule, config, override)]).filter(
    ([rule, mode]) => mode !== 'off' && !skipped.includes(rule.name),
  );
}

/** Settings on the pod or its namespace that Stowage has to ignore. */
export function findBadSettings({ metadata }: Pod, context: Context<Config>): Finding[] {
  const findings = findBadIgnore(metadata?.annotations);
  const add = (where: Location, text: string, remedy: string): unknown =>
    findings.push({ id: BAD_SETTING, about: String(where.field.at(-1)), text, remedy, ...where });
  const label = context.view.get(NAMESPACES, context.namespace)?.labels?.[MODE_LABEL];
  if (label !== undefined && !MODES.some((mode) => mode === label)) {
    const text = `the namespace's label ${MODE_LABEL} is ${quote(label)}, and is ignored.`;
    add(inNamespaceLabel(context, MODE_LABEL), text, `Use one of: ${MODES.join(', ')}.`);
  }
  const unknown = listedIn(metadata?.annotations?.[SKIP]).find((name) => !RULES.some((rule) => rule.name === name));
  if (unknown !== undefined) {
    const remedy = IGNORABLE_IDS.includes(unknown)
      ? `To silence one warning, list its ID in ${IGNORE}.`
      : `Use any of: ${RULES.map(({ name }) => name).join(', ')}.`;
    add({ field: annotationField(SKIP) }, `${SKIP} names ${quote(unknown)}, which is no rule.`, remedy);
  }
  const record = metadata?.annotations?.[PATCHED];
  if (record !== undefined && RULES.some((rule) => rule.record?.entry.isReadableIn(record) === false)) {
    const text = `${PATCHED} is not a record that Stowage wrote, and is ignored.`;
    add({ field: annotationField(PATCHED) }, text, 'Remove it.');
  }
  return findings;
}

function findBadIgnore(annotations: Labels | undefined): Finding[] {
  const unknown = listedIn(annotations?.[IGNORE]).find((id) => !IGNORABLE_IDS.includes(id));
  if (unknown === undefined) return [];
  const text = `${IGNORE} names ${quote(unknown)}, which is no finding's ID.`;
  return [
    {
      id: BAD_SETTING,
      about: IGNORE,
      text,
      remedy: 'Use the ID in brackets at the end of the warning.',
      field: annotationField(IGNORE),
    },
  ];
}

/** Settings on a workload itself that Stowage has to ignore. `pod` is its template. */
export function findBadWorkloadSettings(annotations: Labels | undefined, pod: Pod): Finding[] {
  const onTemplate = listedIn(pod.metadata?.annotations?.[SKIP]);
  if (listedIn(annotations?.[SKIP]).every((name) => onTemplate.includes(name))) return findBadIgnore(annotations);
  const text = `${SKIP} has no effect on the workload itself.`;
  const remedy = `To silence a warning, list its ID in ${IGNORE} here. To turn a rule off, move ${SKIP} to the pod template, which starts a rollout.`;
  return [
    ...findBadIgnore(annotations),
    { id: BAD_SETTING, about: 'place', text, remedy, field: annotationField(SKIP) },
  ];
}
