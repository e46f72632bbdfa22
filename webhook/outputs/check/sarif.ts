import { pathToFileURL } from 'node:url';
import { exitCodeOf, type Run } from '../../commands/check/run.js';
import { DEFINITIONS } from '../../rules/index.js';
import { STDIN_NAME, type Place } from '../../sources/index.js';
import { toJson } from '../terminal.js';
import { about, alertsOf } from './alerts.js';
import { describeEdits } from './diff.js';
import { pathWithin } from './repository.js';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

/** SARIF 2.1.0. Viewers show results and hide notifications, so what could not be checked is a result too. */
export function formatSarif(run: Run, version: string, repository = '.'): string {
  const located = ({ file, line = 1 }: Place, message: string): object => ({
    message: { text: asPlainText(message) },
    locations: [
      { physicalLocation: { artifactLocation: { uri: uriOf(file, repository) }, region: { startLine: line } } },
    ],
  });
  const results = alertsOf(run).map(
    ({ id, level, place, message, isKnown, inManifest: { edits, replacements } = {} }) => ({
      ruleId: id,
      level,
      ...located(place, message),
      baselineState: run.hasBase ? (isKnown ? 'unchanged' : 'new') : undefined,
      fixes: replacements && [
        {
          description: { text: asPlainText(describeEdits(edits ?? [])) },
          artifactChanges: [
            {
              artifactLocation: { uri: uriOf(place.file, repository) },
              replacements: replacements.map(({ region, text }) => ({
                deletedRegion: region,
                insertedContent: { text },
              })),
            },
          ],
        },
      ],
      properties: edits && { edits },
    }),
  );
  const ids = [...new Set(results.map(({ ruleId }) => ruleId))].sort();
  const rules = ids.map((id) => ({ id, shortDescription: { text: DEFINITIONS.get(id)?.title } }));
  const notChecked = run.results.filter(({ status }) => status === 'not-checked');
  const invocation = {
    // GitHub rejects the whole upload if this is false, so a broken file shows only as a result and in the exit code.
    executionSuccessful: true,
    exitCode: exitCodeOf(run),
    toolExecutionNotifications: notChecked.map((checked) => ({
      level: 'note',
      ...located(checked.place, about(checked, 'not checked.')),
    })),
  };
  const tool = { driver: { name: 'Stowage', version, rules } };
  return toJson({
    $schema: SCHEMA,
    version: '2.1.0',
    runs: [{ tool, columnKind: 'utf16CodeUnits', invocations: [invocation], results }],
  });
}

/** Even in plain text, SARIF reads `{0}` as a placeholder and `[text](target)` as a link. */
function asPlainText(text: string): string {
  return text.replace(/[{}]/g, '$&$&').replaceAll('](', '] (');
}

function uriOf(file: string, repository: string): string {
  if (file === STDIN_NAME) return 'stdin';
  return pathWithin(repository, file)?.split('/').map(encodeURIComponent).join('/') ?? pathToFileURL(file).href;
}
