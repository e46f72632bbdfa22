import jsonPatch from 'fast-json-patch';
import { checkShape, type Labels } from '../kube/index.js';
import { RULES, type CsiNodeWrite, type Rule } from '../rules/index.js';
import { csiNodeSchema, NODES } from '../view/index.js';
import type { Cluster } from './cluster.js';
import type { Config } from './config.js';
import { modeOf } from './modes.js';
import type { AdmissionRequest } from './request.js';
import type { Scope } from './scope.js';
import type { Verdict } from './verdict.js';

/** A CSINode has no namespace, and so follows the cluster-wide mode. */
function rulesForCsiNodes(config: Config): Rule[] {
  return RULES.filter((rule) => rule.csiNode && modeOf(rule, config) !== 'off');
}

export function mutateCsiNode(write: CsiNodeWrite, scope: Scope): Verdict {
  const { config } = scope.context;
  let { incoming } = write;
  const findings = rulesForCsiNodes(config).flatMap((rule) => {
    const mode = modeOf(rule, config);
    const mutated = scope.guarded(() => rule.csiNode?.mutate({ ...write, incoming }, config, mode === 'enforce'));
    incoming = mutated?.csiNode ?? incoming;
    return mutated?.finding ? scope.apply(mutated.finding, mode) : [];
  });
  return { findings, patch: jsonPatch.compare(write.incoming, incoming) };
}

/** Undefined if no rule looks at CSINodes. */
export async function readCsiNodeWrite(
  request: AdmissionRequest,
  cluster: Cluster,
  config: Config,
): Promise<CsiNodeWrite | undefined> {
  const rules = rulesForCsiNodes(config);
  if (rules.length === 0) return undefined;
  const incoming = checkShape(csiNodeSchema, request.object);
  const stored = request.operation === 'UPDATE' ? checkShape(csiNodeSchema, request.oldObject) : undefined;
  const labelsMatter = rules.some((rule) => rule.csiNode?.readsLabels(config));
  return { incoming, stored, labels: await nodeLabels(incoming.metadata.name, cluster, labelsMatter) };
}

/** A driver registers seconds after its node is labelled, and its entry may be immutable, so labels that matter are read live. */
async function nodeLabels(name: string, cluster: Cluster, theyMatter: boolean): Promise<Labels | undefined> {
  const inView = (): Labels | undefined => cluster.view.nodes.get(name)?.labels;
  if (!theyMatter || !cluster.reader) return inView();
  try {
    return (await cluster.reader().get(NODES, name))?.labels;
  } catch {
    return cluster.staleness?.() === undefined ? inView() : undefined;
  }
}
