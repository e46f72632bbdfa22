import jsonPatch from 'fast-json-patch';
import { checkShape, type Labels } from '../kube/index.js';
import { RULES, type CsiNodeHooks } from '../rules/index.js';
import type { Mode } from '../settings.js';
import { csiNodeSchema, NODES, type Cluster } from '../view/index.js';
import type { Config } from './config.js';
import { applyMode, clusterMode, guarded, type Scope } from './modes.js';
import type { AdmissionRequest } from './request.js';
import type { Verdict } from './verdict.js';

/** Each rule's hooks for CSINodes, which have no namespace and so follow the cluster-wide mode. */
export function csiNodeHooks(config: Config): [CsiNodeHooks<Config>, Mode][] {
  return RULES.flatMap((rule): [CsiNodeHooks<Config>, Mode][] =>
    rule.csiNode ? [[rule.csiNode, clusterMode(rule, config)]] : [],
  );
}

export async function mutateCsiNode(request: AdmissionRequest, cluster: Cluster, scope: Scope): Promise<Verdict> {
  const { config } = scope;
  const active = csiNodeHooks(config).filter(([, mode]) => mode !== 'off');
  if (active.length === 0) return { findings: [] };
  const original = checkShape(csiNodeSchema, request.object);
  const stored = request.operation === 'UPDATE' ? checkShape(csiNodeSchema, request.oldObject) : undefined;
  const labelsMatter = active.some(([hooks]) => hooks.readsLabels(config));
  const labels = await nodeLabels(original.metadata.name, cluster, labelsMatter);

  let incoming = original;
  const findings = active.flatMap(([hooks, mode]) => {
    const { csiNode = incoming, finding } =
      guarded(scope, () => hooks.mutate({ incoming, stored, labels }, config, mode === 'enforce')) ?? {};
    incoming = csiNode;
    return finding ? applyMode({ ...finding, severity: 'patch' }, mode) : [];
  });
  return { findings, patch: jsonPatch.compare(original, incoming) };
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
