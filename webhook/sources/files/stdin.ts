import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isEntry, MANIFEST_LIMIT, parseManifests, type Manifest } from './objects.js';
import { InputError, readText, STDIN_NAME } from './text.js';

/** Helm puts this on the first line of each document: the chart's name, then the template's path within the chart. */
const HELM_SOURCE = /^# Source: ([^/]+)\/(.+?)\s*$/;

/** The file that some text stands for, or the folder that it was rendered from. */
type Origin = { file?: string; folder?: string };

export async function readStdin(name?: string): Promise<Manifest[]> {
  const info = name === undefined ? undefined : await stat(name).catch(() => undefined);
  const manifests = parseRendered(
    await readText('-', MANIFEST_LIMIT),
    info?.isDirectory() ? { folder: name } : { file: name },
  );
  if (manifests.length > 0) return manifests;
  throw new InputError(
    { file: name ?? STDIN_NAME },
    'holds no Kubernetes object. Did the command before the pipe fail?',
  );
}

export function parseRendered(text: string, { file, folder }: Origin): Manifest[] {
  const templates = file === undefined ? templatesByLine(text, folder) : [];
  return parseManifests(text, file ?? STDIN_NAME).map((each) => {
    const { line = 1 } = each.place;
    // Rendered line numbers do not match the template's, so only the file is given.
    const origin = templates[line - 1] ?? folder;
    if (isEntry(each))
      return { ...each, isRendered: true, ...(origin !== undefined && { place: { file: origin }, lineOf: undefined }) };
    return origin === undefined
      ? each
      : new InputError({ file: origin }, `line ${line} of the rendered input: ${each.reason}`);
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
