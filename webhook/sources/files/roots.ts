// The manifests under some paths, in sets that are applied together.
import { basename, dirname, join, relative, sep } from 'node:path';
import { isSnapshotHeader } from '../snapshot.js';
import { renderChart } from './helm.js';
import { buildKustomization, isKustomization } from './kustomize.js';
import { isEntry, MANIFEST_LIMIT, NOT_AN_OBJECT, parseManifests, type Manifest } from './objects.js';
import { readStdin } from './stdin.js';
import { InputError, readText, unreadable } from './text.js';
import { identityOf, search, type Found } from './tree.js';

/** Objects that are applied together: a kustomization, a chart, or all the other files. */
export interface Root {
  /** Absent for the other files. */
  folder?: string;
  manifests: Manifest[];
}

export interface ReadOptions {
  /** The snapshot, the config and the base, which are skipped when they are in a checked folder. */
  ownFiles?: readonly string[];
  isExcluded?: (path: string) => boolean;
  stdinName?: string;
  /** For charts. */
  namespace?: string;
}

/** One of the keys of a Kubernetes object, in YAML or in JSON. */
const OF_KUBERNETES = /(^[ {]*|")(apiVersion|kind)"?\s*:/m;

/** A glob may be relative to the working folder, or to one of the paths. One without a slash matches a name anywhere. */
export async function excluding(
  globs: readonly string[],
  paths: readonly string[],
): Promise<(path: string) => boolean> {
  if (globs.length === 0) return () => false;
  const { default: picomatch } = await import('picomatch');
  const matches = picomatch(
    globs.map((glob) => glob.replace(/^\.\/|(?<=.)\/+$/g, '') || '.'),
    { dot: true },
  );
  const forms = (path: string): string[] => [
    join(path),
    basename(path),
    ...['.', ...paths].map((each) => relative(each, path)),
  ];
  const isExcluded = (path: string): boolean =>
    forms(path).some((form) => form !== '' && matches(form.replaceAll(sep, '/'))) ||
    (!paths.some((each) => relative(each, path) === '') && dirname(path) !== path && isExcluded(dirname(path)));
  return isExcluded;
}

/** What is broken becomes an InputError in its place, and the rest is still read. */
export async function readRoots(paths: readonly string[], options: ReadOptions = {}): Promise<Root[]> {
  const { ownFiles = [], isExcluded = () => false, stdinName, namespace } = options;
  const notManifests = new Set(await Promise.all(ownFiles.map(identityOf)));
  const onDisk = [...new Set(paths)].filter((path) => path !== '-');
  const found = await search(onDisk, (path, identity) => notManifests.has(identity) || isExcluded(path));
  const built = found.flatMap((each) => (each instanceof InputError || each.type === 'file' ? [] : each));
  const building = Promise.all(
    built.map(async ({ type, path: folder }): Promise<Root> => {
      const manifests = await (type === 'chart' ? renderChart(folder, namespace) : buildKustomization(folder));
      return { folder, manifests: manifests.map(withoutOutdated) };
    }),
  );
  const reading = async (): Promise<Manifest[]> => {
    const plain = paths.includes('-') ? [asNamed(await readStdin(stdinName).catch(asManifests('-')))] : [];
    for (const each of found) {
      if (each instanceof InputError) plain.push([each]);
      else if (each.type === 'file') plain.push(await readFile(each));
    }
    return plain.flat();
  };
  const [manifests, others] = await Promise.all([reading(), building]);
  return [{ manifests }, ...others];
}

const asManifests = (path: string) => (error: unknown) => [
  error instanceof InputError ? error : unreadable(path, error),
];

function withoutOutdated(manifest: Manifest): Manifest {
  return isEntry(manifest) && manifest.outdated !== undefined
    ? new InputError(manifest.place, manifest.outdated)
    : manifest;
}

/** A folder may hold other YAML, such as a chart's values. A file that was asked for by name may not. */
function asNamed(manifests: Manifest[]): Manifest[] {
  return manifests.map((each) =>
    isEntry(each) && !each.object ? new InputError(each.place, NOT_AN_OBJECT) : withoutOutdated(each),
  );
}

export async function readFile({ path, isNamed, role }: Omit<Found, 'type'>): Promise<Manifest[]> {
  const place = { file: path };
  if (role === 'patch' && isNamed)
    return [
      new InputError(place, `is a patch, and no whole object. Check its kustomization, the folder ${dirname(path)}.`),
    ];
  if (role) return [{ place, passedOver: 'files that their kustomization does not list' }];
  const text = await readText(path, MANIFEST_LIMIT).catch(asManifests(path));
  if (typeof text !== 'string') return text;
  const manifests = parseManifests(text, path);
  const unbuilt = manifests.filter(isEntry).find(({ object }) => object && isKustomization(object));
  if (unbuilt && (isNamed || manifests.length > 1))
    return [
      new InputError(
        unbuilt.place,
        'is a kustomization, and was not built, so this file was not checked. Kustomize reads it only from a file of its own that is named kustomization.yaml.',
      ),
    ];
  if (isNamed) return asNamed(manifests);
  if (manifests.some((each) => isEntry(each) && isSnapshotHeader(each.object)))
    return [{ place, passedOver: 'snapshots' }];
  const isOtherYaml = (each: Manifest): boolean =>
    each instanceof InputError && (each.isOfOtherTool || !OF_KUBERNETES.test(text));
  return manifests.map((each) => (isOtherYaml(each) ? { place: each.place } : withoutOutdated(each)));
}
