import { locateFixes } from '../commands/check/fix.js';
import { runCheck, type CheckOptions } from '../commands/check/index.js';
import { exitCodeOf } from '../commands/check/run.js';
import { formatGithub } from '../outputs/check/github.js';
import { formatJson } from '../outputs/check/json.js';
import { formatJunit } from '../outputs/check/junit.js';
import { repositoryRoot } from '../outputs/check/repository.js';
import { formatSarif } from '../outputs/check/sarif.js';
import { formatText } from '../outputs/check/text.js';
import { describeBasis } from '../outputs/messages.js';
import { withProgress } from '../outputs/progress.js';
import { note, painter, print, warn } from '../outputs/terminal.js';

export type CheckFlags = CheckOptions & { output: 'text' | 'json' | 'sarif' | 'junit' | 'github' };

export async function check(paths: string[], flags: CheckFlags, version: string): Promise<void> {
  const run = await withProgress(() => runCheck(paths, { ...flags, warn }));
  if (flags.output === 'sarif') await locateFixes(run.results);
  const formats = {
    text: () => formatText(run, painter()),
    json: () => [formatJson(run)],
    sarif: () => [formatSarif(run, version, repositoryRoot())],
    junit: () => formatJunit(run, repositoryRoot()),
    github: () => formatGithub(run, repositoryRoot()),
  };
  // Readers of SARIF and JUnit would not see the basis there, so it goes to standard error.
  if (run.basis?.cluster !== undefined && (flags.output === 'sarif' || flags.output === 'junit'))
    note(describeBasis(run.basis));
  await print(formats[flags.output]());
  process.exitCode = exitCodeOf(run);
}
