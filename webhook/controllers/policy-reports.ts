import { isDeepStrictEqual } from 'node:util';
import { hasStatus, pages, servedAmong, type ApiClient } from '../client/index.js';
import { objectKey, pathOf, type Resource } from '../kube/index.js';
import { REPORT_APIS, REPORT_LABELS, REPORT_NAME, type Report, type ReportApi } from '../outputs/policy-reports.js';
import { messageOf } from '../util.js';

export async function installedReportApis(client: ApiClient): Promise<ReportApi[]> {
  const served = await servedAmong(
    client,
    REPORT_APIS.flatMap(({ namespaced, cluster }) => [namespaced, cluster]),
  );
  return REPORT_APIS.filter(({ namespaced, cluster }) => served.includes(namespaced) && served.includes(cluster));
}

export type Changes = Record<'created' | 'updated' | 'removed' | 'unchanged', number>;

/** Creates, updates and deletes Stowage's reports, in every installed API, to match these. Writes only what differs. */
export async function publishReports(
  client: ApiClient,
  apis: readonly ReportApi[],
  reports: readonly Report[],
): Promise<Changes> {
  const changes: Changes = { created: 0, updated: 0, removed: 0, unchanged: 0 };
  for (const type of apis.flatMap(({ namespaced, cluster }) => [namespaced, cluster])) {
    const stored = await listOwn(client, type);
    for (const report of reports.filter(({ kind }) => kind === type.kind)) {
      const key = objectKey(report.metadata);
      const change = await write(client, type, report, stored.get(key));
      if (change) changes[change]++;
      stored.delete(key);
    }
    for (const { metadata } of stored.values()) {
      await client.request('DELETE', pathOf(type, metadata.name, metadata.namespace)).catch(unlessGone);
      changes.removed++;
    }
  }
  return changes;
}

async function listOwn(client: ApiClient, type: Resource): Promise<Map<string, Report>> {
  const own = new Map<string, Report>();
  const query = {
    labelSelector: Object.entries(REPORT_LABELS)
      .map((pair) => pair.join('='))
      .join(),
    fieldSelector: `metadata.name=${REPORT_NAME}`,
  };
  const list = pages(client, pathOf(type), { query }, (item) => own.set(objectKey(item.metadata), item as Report));
  while (!(await list.next()).done);
  return own;
}

async function write(
  client: ApiClient,
  type: Resource,
  report: Report,
  stored?: Report,
): Promise<keyof Changes | undefined> {
  const { name, namespace } = report.metadata;
  if (stored && isDeepStrictEqual([stored.summary, stored.results], [report.summary, report.results]))
    return 'unchanged';
  try {
    if (!stored) await client.request('POST', pathOf(type, undefined, namespace), { body: report });
    else await client.request('PUT', pathOf(type, name, namespace), { body: { ...report, metadata: stored.metadata } });
    return stored ? 'updated' : 'created';
  } catch (error) {
    // Another tool's report has the name, or the namespace is terminating. Continue with the other namespaces.
    if (hasStatus(error, 404, 409) || messageOf(error).includes('because it is being terminated')) return undefined;
    throw error;
  }
}

function unlessGone(error: unknown): void {
  if (!hasStatus(error, 404)) throw error;
}
