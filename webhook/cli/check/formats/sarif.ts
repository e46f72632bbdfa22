import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatReport } from '../../../engine/verdict.js';
import { FINDINGS, type FindingId } from '../../../finding-ids.js';
import { STDIN_NAME } from '../../input/place.js';
import { printable, toJson } from '../../output.js';
import { exitCodeOf, messageOfResult, severityOf, titleOf, type Result, type Run } from '../result.js';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

interface Alert {
  ruleId: FindingId;
  level: string;
}

/** SARIF 2.1.0. Viewers show results and hide notifications, so what could not be checked is a result too. */
export function formatSarif(run: Run, version: string): string {
  const results = run.results.flatMap((result) => alertsOf(result, run.isStrict));
  const ids = [...new Set(results.map(({ ruleId }) => ruleId))].sort();
  const rules = ids.map((id) => ({ id, shortDescription: { text: FINDINGS[id] } }));
  const notChecked = run.results.filter(({ outcome }) => outcome === 'not-checked');
  const invocation = {
    executionSuccessful: run.summary.error === 0,
    exitCode: exitCodeOf(run),
    toolExecutionNotifications: notChecked.map((result) => ({ level: 'note', ...about(result, 'not checked.') })),
  };
  const tool = { driver: { name: 'Stowage', version, rules } };
  return toJson({ $schema: SCHEMA, version: '2.1.0', runs: [{ tool, invocations: [invocation], results }] });
}

function alertsOf(result: Result, isStrict: boolean): Alert[] {
  const { reports } = result.verdict;
  if (result.outcome === 'error' && reports.length === 0) {
    return [{ ruleId: 'stowage/unreadable', level: 'error', ...about(result, messageOfResult(result) ?? '') }];
  }
  return reports.map((report) => {
    const severity = severityOf(report);
    const level = isStrict && severity === 'warning' ? 'error' : severity;
    return { ruleId: report.id, level, ...about(result, formatReport(report)) };
  });
}

function about(result: Result, message: string): object {
  const { file, line = 1 } = result.place;
  return {
    message: { text: asPlainText([titleOf(result), message].filter(Boolean).join(': ')) },
    locations: [{ physicalLocation: { artifactLocation: { uri: uriOf(file) }, region: { startLine: line } } }],
  };
}

/** Even in plain text, SARIF reads `{0}` as a placeholder and `[text](target)` as a link. */
function asPlainText(text: string): string {
  return printable(text).replace(/[{}]/g, '$&$&').replaceAll('](', '] (');
}

/** Relative to the working folder where it can be, which is how code hosts find the file. */
function uriOf(file: string): string {
  if (file === STDIN_NAME) return 'stdin';
  const path = relative('.', file);
  const segments = path.split(sep);
  if (segments[0] === '..' || isAbsolute(path)) return pathToFileURL(file).href;
  return segments.map(encodeURIComponent).join('/');
}
