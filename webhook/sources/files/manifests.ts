import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { MANIFEST_LIMIT, NOT_AN_OBJECT, parseEntries, type Entry } from './objects.js';
import { readStdin } from './stdin.js';
import { InputError, readText, unreadable } from './text.js';

const MANIFEST_FILE = /\.(ya?ml|json)$/i;

/**
 * The entries of the paths, in order. A broken file is one InputError, and the other files are still read. `ownFiles`
 * are the snapshot and the config, which are skipped when they are in a checked folder.
 */
export async function readManifests(
  paths: string[],
  ownFiles: string[] = [],
  stdinName?: string,
): Promise<(Entry | InputError)[]> {
  const found: (Entry | InputError)[] = [];
  const notManifests = new Set(await Promise.all(ownFiles.map(identityOf)));
  // Keeps a file from being checked twice, and a symbolic link from leading in circles.
  const seen = new Set<string>();

  async function read(path: string, isNamed: boolean): Promise<void> {
    try {
      // A folder may hold other YAML, such as a chart's values. A file that was asked for by name may not.
      for (const entry of await (path === '-' ? readStdin(stdinName) : readPath(path, isNamed))) {
        const error = entry.object || !isNamed ? entry.outdated : NOT_AN_OBJECT;
        found.push(error === undefined ? entry : new InputError(entry.place, error));
      }
    } catch (error) {
      const isStrayLink = !isNamed && !MANIFEST_FILE.test(path) && (error as { code?: string }).code === 'ENOENT';
      if (!isStrayLink) found.push(error instanceof InputError ? error : unreadable(path, error));
    }
  }

  async function readPath(path: string, isNamed: boolean): Promise<Entry[]> {
    const [identity, info] = await Promise.all([identityOf(path), stat(path)]);
    const isManifest = isNamed || (info.isFile() && MANIFEST_FILE.test(path) && !notManifests.has(identity));
    // kubectl applies hidden files, but a hidden folder, such as .git, belongs to some tool.
    const isSearched = info.isDirectory() && !/^(\.|node_modules$)/.test(basename(path));
    if (seen.has(identity) || !(isManifest || isSearched)) return [];
    seen.add(identity);
    if (!info.isDirectory()) return parseEntries(await readText(path, MANIFEST_LIMIT), path, { withFieldLines: true });
    for (const name of (await readdir(path)).sort()) await read(join(path, name), false);
    return [];
  }

  for (const path of new Set(paths)) await read(path, true);
  if (found.some((each) => each instanceof InputError || each.object)) return found;
  throw new Error(`found no Kubernetes object in ${paths.join(', ')}`);
}

/** A pipe, as in `<(helm template)`, has no real path. */
function identityOf(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}
