// Finds the files, kustomizations and charts under some paths.
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { CHART_FILE } from './helm.js';
import { KUSTOMIZATION_FILES, readKustomization, type Kustomization } from './kustomize.js';
import { unreadable, type InputError } from './text.js';

const MANIFEST_FILE = /\.(ya?ml|json)$/i;

export interface Found {
  type: 'file' | 'kustomization' | 'chart';
  /** As the user would write it. */
  path: string;
  /** It is one of the paths that were given. */
  isNamed: boolean;
  /** For a file: what the kustomization in its folder makes of it. */
  role?: 'patch' | 'unlisted';
}

/** A pipe, as in `<(helm template)`, has no real path. */
export function identityOf(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}

/** In order, without the bases and the other parts of the kustomizations that it finds. */
export async function search(
  paths: readonly string[],
  isLeftOut: (path: string, identity: string) => boolean,
): Promise<(Found | InputError)[]> {
  const found: ((Found & { identity: string }) | InputError)[] = [];
  // Keeps a file from being checked twice, and a symbolic link from leading in circles.
  const seen = new Set<string>();
  const kustomizations = new Kustomizations();

  async function visit(given: string, isNamed: boolean): Promise<void> {
    const path = isNamed && [...KUSTOMIZATION_FILES, CHART_FILE].includes(basename(given)) ? dirname(given) : given;
    try {
      const identity = await identityOf(path);
      if (seen.has(identity) || isLeftOut(path, isNamed ? '' : identity)) return;
      const info = await stat(given).then(() => stat(path));
      // kubectl applies hidden files, but a hidden folder, such as .git, belongs to some tool.
      const isWanted = info.isDirectory()
        ? !/^(\.|node_modules$)/.test(basename(path))
        : info.isFile() && MANIFEST_FILE.test(path);
      if (!isNamed && !isWanted) return;
      seen.add(identity);
      const add = (type: Found['type']): unknown => found.push({ type, path, isNamed, identity });
      if (!info.isDirectory()) return void add('file');
      const names = (await readdir(path)).sort();
      const isKustomized = names.some((name) => KUSTOMIZATION_FILES.includes(name));
      if (isKustomized) add('kustomization');
      else if (names.includes(CHART_FILE)) add('chart');
      if (names.includes(CHART_FILE)) return;
      for (const name of names) if (!KUSTOMIZATION_FILES.includes(name)) await visit(join(path, name), false);
    } catch (error) {
      const isStrayLink = !isNamed && !MANIFEST_FILE.test(path) && (error as { code?: string }).code === 'ENOENT';
      if (!isStrayLink) found.push(unreadable(given, error));
    }
  }

  for (const path of paths) await visit(path, true);
  const folders = found.flatMap((each) => ('type' in each && each.type === 'kustomization' ? each.identity : []));
  const used = await kustomizations.usedBy(folders);
  // Kustomizations that only use each other would otherwise go unnoticed.
  const reached = await kustomizations.usedBy(folders.filter((each) => !used.has(each)));
  const kept: (Found | InputError)[] = [];
  for (const each of found) {
    if (!('type' in each) || each.type === 'chart') kept.push(each);
    else if (each.type === 'kustomization') {
      const isPart = reached.has(each.identity) || (await kustomizations.at(each.identity))?.isComponent;
      if (each.isNamed || !isPart) kept.push(each);
    } else if (each.isNamed || !used.has(each.identity)) {
      const beside = await kustomizations.at(dirname(each.identity));
      const role = beside?.patches.includes(each.identity) ? 'patch' : beside && !each.isNamed ? 'unlisted' : undefined;
      kept.push({ ...each, role });
    }
  }
  return kept;
}

class Kustomizations {
  private readonly byFolder = new Map<string, Kustomization | undefined>();

  async at(folder: string): Promise<Kustomization | undefined> {
    if (!this.byFolder.has(folder)) {
      const names = await readdir(folder).catch((): string[] => []);
      const name = KUSTOMIZATION_FILES.find((each) => names.includes(each));
      this.byFolder.set(folder, name === undefined ? undefined : await readKustomization(folder, name));
    }
    return this.byFolder.get(folder);
  }

  /** The real paths of all that these folders use, also through others. */
  async usedBy(folders: readonly string[]): Promise<Set<string>> {
    const [used, pending] = [new Set<string>(), new Set(folders)];
    for (const folder of pending) {
      for (const path of await Promise.all((await this.at(folder))?.uses.map(identityOf) ?? [])) {
        if (path !== folder) used.add(path);
        if (!MANIFEST_FILE.test(path)) pending.add(path);
      }
    }
    return used;
  }
}
