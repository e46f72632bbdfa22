import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { MANIFEST_LIMIT, parseEntries, type Entry } from './objects.js';
import { InputError, readText, STDIN_NAME, type Place } from './text.js';

/** Helm puts this on the first line of each document: the chart's name, then the template's path within the chart. */
const HELM_SOURCE = /^# Source: ([^/]+)\/(.+?)\s*$/;

/** `name` is the file that the input stands for, or the folder of the chart that it was rendered from. */
export async function readStdin(name?: string): Promise<Entry[]> {
  const info = name === undefined ? undefined : await stat(name).catch(() => undefined);
  return parsePiped(await readText('-', MANIFEST_LIMIT), info?.isDirectory() ? { folder: name } : { file: name });
}

export function parsePiped(text: string, { file, folder }: { file?: string; folder?: string }): Entry[] {
  const templates = file === undefined ? templatesByLine(text, folder) : [];
  // Rendered line numbers do not match the template's, so only the file is given.
  const originOf = ({ line = 0 }: Place): string | undefined => templates[line - 1] ?? folder;

  let entries: Entry[];
  try {
    entries = parseEntries(text, file ?? STDIN_NAME, { withFieldLines: true });
  } catch (error) {
    const origin = error instanceof InputError ? originOf(error.place) : undefined;
    if (origin === undefined) throw error;
    const { place, reason } = error as InputError;
    throw new InputError({ file: origin }, `line ${place.line ?? 1} of the rendered input: ${reason}`);
  }
  if (entries.length === 0) {
    const place = { file: file ?? folder ?? STDIN_NAME };
    throw new InputError(place, 'holds no Kubernetes object. Did the command before the pipe fail?');
  }
  return entries.map((entry) => {
    const origin = originOf(entry.place);
    return origin === undefined ? entry : { place: { file: origin }, object: entry.object };
  });
}

function templatesByLine(text: string, folder?: string): (string | undefined)[] {
  if (!text.includes('# Source: ')) return [];
  let template: string | undefined;
  return text.split('\n').map((line, index, lines) => {
    if (index === 0 || lines[index - 1]?.startsWith('---')) {
      const [, chart = '', path] = HELM_SOURCE.exec(line) ?? [];
      template = path && join(folder ?? chart, path);
    }
    return template;
  });
}
