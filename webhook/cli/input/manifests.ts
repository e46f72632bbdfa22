import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { STDIN_NAME } from '../../outputs/check/run.js';
import { NOT_AN_OBJECT, readEntries, type Entry } from './objects.js';
import { InputError, unreadable } from './text.js';

const MANIFEST_FILE = /\.(ya?ml|json)$/i;

/** What the paths hold, in order. A broken file is one InputError, and the other files are still read. */
export async function readManifests(paths: string[], notManifests: string[] = []): Promise<(Entry | InputError)[]> {
  const reader = new ManifestReader(new Set(await Promise.all(notManifests.map(identityOf))));
  for (const path of new Set(paths)) await reader.read(path, true);
  const { found } = reader;
  if (!found.some((each) => each instanceof InputError || each.object)) {
    throw new Error(`found no Kubernetes object in ${paths.join(', ')}`);
  }
  return found;
}

class ManifestReader {
  readonly found: (Entry | InputError)[] = [];
  /** Keeps a file from being checked twice, and a symbolic link from leading in circles. */
  private readonly seen = new Set<string>();

  /** `notManifests` are the snapshot and the config, which often lie in the folder that is checked. */
  constructor(private readonly notManifests: ReadonlySet<string>) {}

  async read(path: string, isNamed: boolean): Promise<void> {
    try {
      await (path === '-' ? this.readStdin() : this.readPath(path, isNamed));
    } catch (error) {
      const isStrayLink = !isNamed && !MANIFEST_FILE.test(path) && (error as { code?: string }).code === 'ENOENT';
      if (!isStrayLink) this.found.push(error instanceof InputError ? error : unreadable(path, error));
    }
  }

  private async readStdin(): Promise<void> {
    const entries = await readEntries('-');
    if (entries.length === 0) {
      throw new InputError({ file: STDIN_NAME }, 'holds no Kubernetes object. Did the command before the pipe fail?');
    }
    this.add(entries, true);
  }

  private async readPath(path: string, isNamed: boolean): Promise<void> {
    const [identity, info] = await Promise.all([identityOf(path), stat(path)]);
    const isManifest = isNamed || (info.isFile() && MANIFEST_FILE.test(path) && !this.notManifests.has(identity));
    if (this.seen.has(identity) || !(isManifest || info.isDirectory())) return;
    this.seen.add(identity);
    if (info.isDirectory()) await this.readFolder(path);
    else this.add(await readEntries(path), isNamed);
  }

  private async readFolder(folder: string): Promise<void> {
    const names = (await readdir(folder)).filter((name) => !name.startsWith('.') && name !== 'node_modules');
    for (const name of names.sort()) await this.read(join(folder, name), false);
  }

  /** A folder may hold other YAML, such as a chart's values. A file that was asked for by name may not. */
  private add(entries: Entry[], isNamed: boolean): void {
    for (const entry of entries) {
      this.found.push(entry.object || !isNamed ? entry : new InputError(entry.place, NOT_AN_OBJECT));
    }
  }
}

/** A pipe, as in `<(helm template)`, has no real path. */
function identityOf(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}
