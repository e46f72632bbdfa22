// An audit as reports for Policy Reporter and the like. With no timestamps, they change only with their content.
import { dump } from 'js-yaml';
import type { Audit, ObjectFinding } from '../commands/report.js';
import { apiVersionOf, resource, type ObjectReference, type Resource } from '../kube/index.js';
import { UNAMBIGUOUS_YAML } from '../kube/yaml.js';
import { printable, ruleOf, shorten } from '../rules/index.js';
import { groupBy } from '../util.js';

export const REPORT_NAME = 'stowage';
export const REPORT_LABELS = { 'app.kubernetes.io/managed-by': 'stowage' };
/** Even with the longest messages, a report stays far below etcd's object size limit. */
const MAX_RESULTS = 250;
const MAX_MESSAGE_LENGTH = 1024;

export interface ReportApi {
  namespaced: Resource;
  cluster: Resource;
}

function reportApi(group: string, version: string, kind: string): ReportApi {
  const of = (name: string): Resource => ({
    ...resource(group, name, `${name.toLowerCase()}s`),
    isCustom: true,
    versions: [version],
  });
  return { namespaced: of(kind), cluster: of(`Cluster${kind}`) };
}

/** The first that is installed is used. */
export const REPORT_APIS = [
  reportApi('wgpolicyk8s.io', 'v1alpha2', 'PolicyReport'),
  reportApi('openreports.io', 'v1alpha1', 'Report'),
] as const;

export interface Report {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels: Record<string, string>; resourceVersion?: string };
  summary: Record<'pass' | 'fail' | 'warn' | 'error' | 'skip', number>;
  results: object[];
}

type Result = ObjectFinding & { result: 'fail' | 'warn' | 'error' };

const RESULTS = { denied: 'fail', 'never-runs': 'fail', 'not-checked': 'error' } as const;
const SEVERITIES = { fail: 'high', warn: 'medium', error: 'low' };

/** One report for each namespace that has results, and one for the nodes and volumes. */
export function policyReports(audit: Audit, api: ReportApi): Report[] {
  const podAt = (key: string): ObjectReference => {
    const [namespace, name = ''] = key.split('/');
    return { apiVersion: 'v1', kind: 'Pod', namespace, name };
  };
  const stuck = new Set(audit.stuck.map(({ pod }) => pod));
  const results: Result[] = [
    ...audit.stuck.map((each): Result => ({ ...each, object: podAt(each.pod), result: 'fail' })),
    ...audit.pods.flatMap((each): Result[] =>
      each.outcome === 'patched' || stuck.has(each.pod)
        ? []
        : [{ ...each, object: podAt(each.pod), result: RESULTS[each.outcome] }],
    ),
    ...[...audit.warnings, ...audit.ofNodesAndVolumes].map((each): Result => ({ ...each, result: 'warn' })),
  ];
  return groupBy(results, ({ object }) => object.namespace ?? '').map((group) => {
    const { namespace } = group[0].object;
    const type = namespace === undefined ? api.cluster : api.namespaced;
    const countOf = (result: string): number => group.filter((each) => each.result === result).length;
    return {
      apiVersion: apiVersionOf(type),
      kind: type.kind,
      metadata: { name: REPORT_NAME, ...(namespace !== undefined && { namespace }), labels: REPORT_LABELS },
      summary: { pass: 0, fail: countOf('fail'), warn: countOf('warn'), error: countOf('error'), skip: 0 },
      results: group.slice(0, MAX_RESULTS).map(describeResult),
    };
  });
}

function describeResult({ object, id, text, remedy = '', result }: Result): object {
  const { apiVersion, kind, namespace, name } = object;
  return {
    source: 'stowage',
    category: 'Storage',
    policy: ruleOf({ id }),
    rule: id,
    result,
    severity: SEVERITIES[result],
    message: shorten(printable(`${text} ${remedy}`.trimEnd()), MAX_MESSAGE_LENGTH),
    resources: [{ apiVersion, kind, ...(namespace !== undefined && { namespace }), name }],
  };
}

export function formatPolicyReports(reports: Report[]): string[] {
  return reports.map(
    (report) => `---\n${dump(report, { schema: UNAMBIGUOUS_YAML, lineWidth: -1, noRefs: true }).trimEnd()}`,
  );
}
