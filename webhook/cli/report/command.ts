import { painter, print, toJson } from '../output.js';
import { auditCluster, type AuditOptions } from './audit.js';
import { formatAudit } from './text.js';

export interface ReportOptions extends AuditOptions {
  output: 'text' | 'json';
}

export async function report(options: ReportOptions): Promise<void> {
  const audit = await auditCluster(options);
  await print(options.output === 'json' ? [toJson(audit)] : formatAudit(audit, painter()));
}
