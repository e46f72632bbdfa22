import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { STDIN_NAME } from '../../sources/index.js';

/** The checkout that holds the working folder. In a container without git, GitHub unpacks one that has no `.git`. */
export function repositoryRoot(from: string = process.cwd()): string {
  for (let folder = from; ; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return process.env.GITHUB_WORKSPACE || from;
  }
}

/** A file's path as a code host knows it. Undefined if the repository cannot hold the file. */
export function pathWithin(repository: string, file: string): string | undefined {
  const path = relative(repository, file);
  const segments = path.split(sep);
  return file === STDIN_NAME || segments[0] === '..' || isAbsolute(path) ? undefined : segments.join('/') || '.';
}
