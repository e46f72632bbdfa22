import type { Run } from '../../commands/check/run.js';
import { printable } from '../../rules/index.js';
import { formatPlace } from '../../sources/index.js';
import { painter } from '../terminal.js';
import { alertsOf } from './alerts.js';
import { pathWithin } from './repository.js';
import { closingLines, NOTHING_JUDGED } from './text.js';

const COMMANDS = { error: 'error', warning: 'warning', note: 'notice' } as const;

/** Workflow commands, which GitHub Actions turns into annotations, and then the summary. It shows only ten, so known findings get none. */
export function formatGithub(run: Run, repository = '.'): string[] {
  const annotations = alertsOf(run)
    .filter(({ isKnown }) => !isKnown)
    .map(({ id, level, place, message }) => {
      const file = pathWithin(repository, place.file);
      const where = file === undefined ? {} : { file, line: place.line ?? 1 };
      // The job log shows only the message, and annotations over GitHub's limit appear only there.
      const text = `${formatPlace({ ...place, file: file ?? place.file })}: ${message}`;
      return command(COMMANDS[level], { ...where, title: `Stowage ${id}` }, text);
    });
  if (run.summary.judged + run.summary.error === 0)
    annotations.push(command('warning', { title: 'Stowage' }, NOTHING_JUDGED));
  return [...annotations, ...closingLines(run, painter(false))];
}

function command(name: string, properties: Record<string, string | number | undefined>, message: string): string {
  const escape = (text: string, special: RegExp): string => printable(text).replace(special, encodeURIComponent);
  const pairs = Object.entries(properties).map(([key, value]) => `${key}=${escape(String(value), /[%:,]/g)}`);
  return `::${name} ${pairs.join(',')}::${escape(message, /%/g)}`;
}
