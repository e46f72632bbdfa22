import { auditSource } from '../commands/report.js';
import { installedReportApis, publishReports } from '../controllers/policy-reports.js';
import { formatPolicyReports, policyReports, REPORT_APIS } from '../outputs/policy-reports.js';
import { withProgress } from '../outputs/progress.js';
import { auditAsJson, formatAudit } from '../outputs/report.js';
import { painter, print, toJson, warn } from '../outputs/terminal.js';
import { withSource, type Source, type SourceOptions } from '../sources/index.js';
import { keepHeapSmall } from './heap.js';

export interface ReportFlags extends SourceOptions {
  namespace?: string;
  output: 'text' | 'json' | 'policyreport';
  publish?: boolean;
}

export async function report(flags: ReportFlags): Promise<void> {
  keepHeapSmall();
  const lines = await withProgress(() =>
    withSource({ ...flags, warn }, async (source) => {
      if (flags.publish) return [await publish(source)];
      const found = await auditSource(source, flags.namespace);
      if (flags.output === 'text') return formatAudit(found, painter());
      if (flags.output === 'json') return [toJson(auditAsJson(found))];
      const [api = REPORT_APIS[0]] = source.live ? await installedReportApis(source.live.client) : [];
      const reports = policyReports(found, api);
      return formatPolicyReports(flags.namespace ? reports.filter(({ metadata }) => metadata.namespace) : reports);
    }),
  );
  await print(lines);
}

async function publish(source: Source): Promise<string> {
  const client = source.live?.client;
  const apis = client ? await installedReportApis(client) : [];
  const [api] = apis;
  if (!client || !api)
    throw new Error('the cluster has no CRDs for policy reports: install those of wgpolicyk8s.io or openreports.io');
  const changes = await publishReports(client, apis, policyReports(await auditSource(source), api));
  return `Reports: ${Object.entries(changes)
    .map(([change, n]) => `${n} ${change}`)
    .join(', ')}.`;
}
