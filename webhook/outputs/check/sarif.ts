import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { FINDING_DOCS, printable, UNREADABLE } from '../../rules/index.js';
import { formatFinding } from '../messages.js';
import { toJson } from '../terminal.js';
import { exitCodeOf, reasonOf, severityOf, STDIN_NAME, titleOf, type Checked, type Run } from './run.js';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

interface Alert {
  ruleId: string;
  level: string;
}

/** SARIF 2.1.0. Viewers show results and hide notifications, so what could not be checked is a result too. */
export function formatSarif(run: Run, version: string): string {
  const results = run.results.flatMap((checked) => alertsOf(checked, run.isStrict));
  const ids = [...new Set(results.map(({ ruleId }) => ruleId))].sort();
  const rules = ids.map((id) => ({ id, shortDescription: { text: FINDING_DOCS[id]?.title } }));
  const notChecked = run.results.filter(({ status }) => status === 'not-checked');
  const invocation = {
    executionSuccessful: run.summary.error === 0,
    exitCode: exitCodeOf(run),
    toolExecutionNotifications: notChecked.map((checked) => ({ level: 'note', ...about(checked, 'not checked.') })),
  };
  const tool = { driver: { name: 'Stowage', version, rules } };
  return toJson({ $schema: SCHEMA, version: '2.1.0', runs: [{ tool, invocations: [invocation], results }] });
}

function alertsOf(checked: Checked, isStrict: boolean): Alert[] {
  const { findings } = checked.verdict;
  if (checked.status === 'error' && findings.length === 0) {
    return [{ ruleId: UNREADABLE, level: 'error', ...about(checked, reasonOf(checked) ?? '') }];
  }
  return findings.map((finding) => {
    const severity = severityOf(finding);
    const level = isStrict && severity === 'warning' ? 'error' : severity;
    return { ruleId: finding.id, level, ...about(checked, formatFinding(finding)) };
  });
}

function about(checked: Checked, message: string): object {
  const { file, line = 1 } = checked.place;
  return {
    message: { text: asPlainText([titleOf(checked), message].filter(Boolean).join(': ')) },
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
