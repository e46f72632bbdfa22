import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Cluster } from './cluster.js';
import { outputOf, repository, run } from './run.js';

export const IMAGE = { repository: 'localhost/stowage', tag: 'lab', name: 'localhost/stowage:lab' };

const archives = join(tmpdir(), 'stowage-images');
const KEEP_ARCHIVES_MS = 30 * 60_000;

/** Builds the real Dockerfile into an archive, which test files share for as long as the sources stay the same. */
export async function buildImage(): Promise<string> {
  mkdirSync(archives, { recursive: true });
  for (const name of readdirSync(archives)) {
    const path = join(archives, name);
    if (Date.now() - statSync(path).mtimeMs > KEEP_ARCHIVES_MS) rmSync(path, { force: true });
  }
  const archive = join(archives, `${digestOfSources()}.tar`);
  if (!existsSync(archive)) await outputOf(run(['test/lab/build-image', '.', IMAGE.name, archive]));
  return archive;
}

/** Makes the image available to a real node's pods, and resolves to its name. */
export async function loadImage(cluster: Cluster): Promise<string> {
  await outputOf(cluster.run(['ctr', '-n', 'k8s.io', 'images', 'import', await buildImage()]));
  return IMAGE.name;
}

function digestOfSources(): string {
  const context = readFileSync(join(repository, '.dockerignore'), 'utf8').match(/(?<=^!).+/gm) ?? [];
  const hash = createHash('sha256');
  const add = (path: string): void => {
    const file = join(repository, path);
    if (statSync(file).isDirectory()) readdirSync(file).forEach((name) => add(join(path, name)));
    else hash.update(path).update(readFileSync(file));
  };
  ['Dockerfile', ...context].filter((path) => existsSync(join(repository, path))).forEach(add);
  return hash.digest('hex').slice(0, 16);
}
