import jsonPatch from 'fast-json-patch';
import type { ClusterSource } from '../cluster/reader.js';
import { csiNodeSchema } from '../cluster/schema/nodes.js';
import type { Config } from '../config.js';
import { capCsiNode } from '../rules/attach-limit/cap.js';
import { checkShape } from '../shape.js';
import { modeOf } from './modes.js';
import type { AdmissionRequest } from './request.js';
import { report, type Verdict } from './verdict.js';

export async function mutateCsiNode(
  request: AdmissionRequest,
  source: ClusterSource,
  config: Config,
): Promise<Verdict> {
  const mode = modeOf('attach-limit', config, source.store);
  if (mode === 'off') return { reports: [] };
  const incoming = checkShape(csiNodeSchema, request.object);
  const stored = request.operation === 'UPDATE' ? checkShape(csiNodeSchema, request.oldObject) : undefined;
  const write = { incoming, stored, labels: await nodeLabels(incoming.metadata.name, source, config) };

  const { csiNode, finding } = capCsiNode(write, config);
  // Warn mode caps nothing, but still drops the record of a cap that is gone.
  const result = mode === 'enforce' ? csiNode : capCsiNode(write, { ...config, limits: [] }).csiNode;
  return {
    reports: finding ? [report(finding, mode === 'enforce' ? 'patched' : 'would-patch')] : [],
    patch: jsonPatch.compare(incoming, result),
  };
}

/** A driver registers seconds after its node is labelled, and the cap is for good, so selectors go by a live read. */
async function nodeLabels(
  name: string,
  source: ClusterSource,
  config: Config,
): Promise<Readonly<Record<string, string>> | undefined> {
  const hasSelectors = config.limits.some(({ nodeSelector }) => Object.keys(nodeSelector).length > 0);
  if (!hasSelectors || !source.reader) return source.store.nodes.get(name)?.labels;
  try {
    return (await source.reader().node(name))?.labels;
  } catch {
    return source.staleness?.() === undefined ? source.store.nodes.get(name)?.labels : undefined;
  }
}
