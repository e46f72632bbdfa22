import { audit, isPodWithVolumes, trim, type Audit } from '../engine/index.js';
import { isSameType, typeOf, type Pod } from '../kube/index.js';
import { formatAudit } from '../outputs/audit.js';
import { painter, print, toJson } from '../outputs/terminal.js';
import { PODS, type Visitor } from '../view/index.js';
import { loadConfigToPredict } from './config-file.js';
import { readCluster, type SourceOptions } from './source.js';

export interface ReportOptions extends SourceOptions {
  config?: string;
  output: 'text' | 'json';
}

export async function report(options: ReportOptions): Promise<void> {
  const found = await auditCluster(options);
  await print(options.output === 'json' ? [toJson(found)] : formatAudit(found, painter()));
}

export async function auditCluster(options: Omit<ReportOptions, 'output'>): Promise<Audit> {
  const config = await loadConfigToPredict(options.config);
  // The view keeps too little of a pod to judge it.
  const pods: Pod[] = [];
  const visit: Visitor = (object) => {
    const trimmed = isSameType(typeOf(object), PODS) ? trim(object) : undefined;
    if (trimmed && isPodWithVolumes(trimmed)) pods.push(trimmed);
  };
  const { view } = await readCluster(options, visit, []);
  return audit(view, pods, config);
}
