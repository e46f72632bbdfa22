// Compares the manifests with the same ones before the change.
import { readdir, stat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { AppliedFinding } from '../../engine/index.js';
import { isEntry, keyOf, readRoots, type ReadOptions, type Root } from '../../sources/index.js';
import type { Applied, Earlier } from './deletions.js';
import type { JudgedRoot } from './manifests.js';
import { severityOf, type Checked } from './run.js';

const exists = (path: string): Promise<boolean> => stat(path).then(Boolean, () => false);
const isWithin = (folder: string, path: string): boolean => !relative(folder, path).startsWith('..');

/** Whether `base` is the old version of the working folder, and not of this one path in it. */
async function isCheckout(base: string, path: string): Promise<boolean> {
  if (path === '-' || !isWithin('.', path)) return false;
  const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);
  const [old, outer, inner] = await Promise.all([namesIn(base), namesIn('.'), namesIn(path)]);
  const inCommon = (names: string[]): number => names.filter((name) => old.includes(name)).length;
  return (old.includes('.git') && !inner.includes('.git')) || inCommon(outer) > inCommon(inner);
}

/** Each path with its old version, if it had one. */
async function counterparts(paths: readonly string[], base: string): Promise<[now: string, before: string][]> {
  if (base !== '-' && !(await exists(base))) throw new Error(`--base: ${base} does not exist.`);
  const [only = ''] = paths;
  if (paths.length === 1 && !(await isCheckout(base, only))) return [[only, base]];
  if (paths.includes('-')) throw new Error('--base cannot stand for standard input and for other paths at once.');
  const outside = paths.find((path) => !isWithin('.', path));
  if (outside !== undefined)
    throw new Error(`with --base and several paths, each must be in the working folder, and ${outside} is not.`);
  const pairs = paths.map((path): [string, string] => [path, join(base, relative('.', path))]);
  const existed = await Promise.all(pairs.map(([, before]) => exists(before)));
  return pairs.filter((_, index) => existed[index]);
}

/** The roots of the base, with the folders and places that they have, or would have, after the change. */
export async function readBase(paths: readonly string[], base: string, options: ReadOptions): Promise<Root[]> {
  const pairs = await counterparts(paths, base);
  const moved = (path: string): string => {
    const [now, before] = pairs.find(([, old]) => isWithin(old, path)) ?? pairs[0] ?? [];
    return now === undefined || before === undefined || [now, before].includes('-')
      ? path
      : join(now, relative(before, path));
  };
  const ownFiles = [
    ...(options.ownFiles ?? []),
    ...(options.ownFiles ?? []).flatMap((file) => pairs.map(([now, before]) => join(before, relative(now, file)))),
  ];
  const isExcluded = (path: string): boolean => options.isExcluded?.(moved(path)) ?? false;
  const roots = await readRoots(
    pairs.map(([, before]) => before),
    { ...options, ownFiles, isExcluded, stdinName: undefined },
  );
  return roots.map(({ folder, manifests, ...root }) => ({
    ...root,
    folder: folder === undefined ? undefined : moved(folder),
    manifests: manifests.map((each) =>
      isEntry(each) ? { ...each, place: { ...each.place, file: moved(each.place.file) } } : each,
    ),
  }));
}

const nameOf = ({ folder }: Root): string => (folder === undefined ? '' : join(folder, '.'));

/** Whether `folder` is a base that has become a root only because its overlay is gone. */
function isLeftOver({ place, root }: Earlier, now: Applied | undefined, folder: string): boolean {
  const overlay = root.root.folder;
  const isSameFile = now !== undefined && relative(place.file, now.place.file) === '';
  return (
    overlay !== undefined && folder !== '' && isSameFile && isWithin(folder, place.file) && !isWithin(folder, overlay)
  );
}

export class Base {
  /** The objects that are gone, unless something that could have them is unreadable. */
  readonly gone: Earlier[] = [];
  private readonly before = new Map<string, Map<string, Earlier>>();

  constructor(
    private readonly roots: readonly JudgedRoot[],
    now: readonly JudgedRoot[],
  ) {
    for (const root of roots)
      this.before.set(nameOf(root.root), new Map(Array.from(root.objects, ([key, each]) => [key, { ...each, root }])));
    const current = new Map(now.map((each) => [nameOf(each.root), each]));
    // A root that is new and unreadable may have taken over any object.
    const hasUnreadNewRoot = now.some(({ root, isWhole }) => !isWhole && !this.before.has(nameOf(root)));
    const left = [...this.before].flatMap(([name, objects]) =>
      [...objects].flatMap(([key, earlier]) => (current.get(name)?.objects.has(key) ? [] : { name, key, earlier })),
    );
    const arrived = new Map<string, string[]>();
    for (const { root, objects } of now)
      for (const key of objects.keys())
        if (!this.before.get(nameOf(root))?.has(key)) arrived.set(key, [...(arrived.get(key) ?? []), nameOf(root)]);
    for (const { name, key, earlier } of left) {
      const homes = arrived.get(key) ?? [];
      for (const to of homes)
        this.before.set(to, (this.before.get(to) ?? new Map<string, Earlier>()).set(key, earlier));
      // A root that is still applied prunes the object, whatever other root has it by now.
      const isPruned = name !== '' && current.has(name);
      const hasMoved = !isPruned && homes.some((to) => !isLeftOver(earlier, current.get(to)?.objects.get(key), to));
      if (!hasMoved && current.get(name)?.isWhole !== false && !hasUnreadNewRoot) this.gone.push(earlier);
    }
  }

  objectsBefore(root: Root): ReadonlyMap<string, Earlier> {
    return this.before.get(nameOf(root)) ?? new Map();
  }

  /** Marks the findings that the object had before too. */
  withKnown(checked: Checked, root: Root): Checked {
    const key = checked.identity ? keyOf(checked.identity) : '';
    const earlier =
      this.objectsBefore(root).get(key)?.root ?? this.roots.find((each) => nameOf(each.root) === nameOf(root));
    const had = new Set(earlier?.results.get(key)?.verdict.findings.map(topicOf));
    const known = checked.verdict.findings.filter(
      (each) => each.effect !== 'unchecked' && severityOf(each) !== 'note' && had.has(topicOf(each)),
    );
    return known.length > 0 ? { ...checked, known: new Set(known) } : checked;
  }
}

/** Not the text, whose figures change with the cluster and with harmless edits. A warning that becomes a denial is new. */
function topicOf({ id, effect, about, evidence }: AppliedFinding): string {
  return JSON.stringify([id, effect, about, evidence?.claims?.toSorted()]);
}
