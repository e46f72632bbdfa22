import type { Config } from '../../engine/index.js';
import { age, IGNORABLE_IDS, quote } from '../../rules/index.js';
import {
  excluding,
  formatPlace,
  isEntry,
  kindsForReviews,
  readFile,
  readRoots,
  withSource,
} from '../../sources/index.js';
import type { Basis, Manifest, Root, SourceOptions } from '../../sources/index.js';
import { groupBy } from '../../util.js';
import { POD_AUTOSCALERS } from '../../view/index.js';
import { Base, readBase } from './base.js';
import { Deletions } from './deletions.js';
import { withoutFoundElsewhere } from './elsewhere.js';
import { fixFiles } from './fix.js';
import { JudgedRoot, type RootContext } from './manifests.js';
import { runOf, type Checked, type Fixed, type Run } from './run.js';
import { StoredObjects } from './stored.js';
import { withVariablesFilled } from './unknowns.js';

export interface CheckOptions extends SourceOptions {
  namespace?: string;
  stdinName?: string;
  strict?: boolean;
  /** These two let a pipeline be stricter, or quieter, than the installed webhook. */
  mode?: 'enforce' | 'warn';
  ignore?: string[];
  exclude?: string[];
  base?: string;
  fix?: boolean;
  /** In milliseconds. */
  maxAge?: number;
}

/** An object has one finding of an ID at a time, so a second claim that it lists twice shows only in a second round. */
const MAX_FIX_ROUNDS = 10;

export async function runCheck(paths: string[], options: CheckOptions): Promise<Run> {
  const { cluster, base: basePath, stdinName, warn } = options;
  const ownFiles = [cluster, options.config, basePath].filter((file) => typeof file === 'string');
  if ([...new Set(paths), ...ownFiles].filter((path) => path === '-').length > 1)
    throw new Error('only one of the manifests, --base, --cluster and --config can be standard input (-)');
  if (stdinName !== undefined && !paths.includes('-'))
    throw new Error('--stdin-name names standard input, but no path is -');
  return withSource(options, async (source) => {
    const config = withFlags(source.config, options);
    if (options.maxAge !== undefined && !source.live) requireRecent(source.basis, options.maxAge);
    const namespaces = { requested: options.namespace, fallback: source.live?.client.namespace };
    const isExcluded = await excluding(options.exclude ?? [], paths);
    const reading = { ownFiles, isExcluded, stdinName, namespace: namespaces.requested ?? namespaces.fallback };
    const filled = (all: Root[]): Root[] => all.map((root) => withVariablesFilled(root, config));
    let read = await readRoots(paths, reading);
    const roots = filled(read);
    const oldRoots = basePath === undefined ? undefined : filled(await readBase(paths, basePath, reading));
    if (![...roots, ...(oldRoots ?? [])].some(hasObjects))
      throw new Error(`found no Kubernetes object in ${paths.join(', ')}`);

    const stored = new StoredObjects([...roots, ...(oldRoots ?? [])], config);
    const before = await source.read(stored.visit, stored.workloadKinds(), [
      ...kindsForReviews(config),
      POD_AUTOSCALERS,
    ]);
    const context = { config, namespaces, before, stored: stored.byKey, clusterFile: cluster || undefined };
    const old = oldRoots && (await judgeBase(oldRoots, context, warn));
    const judgeAll = async (all: Root[]): Promise<Checked[]> =>
      (await judgeRoots(all, context, old)).filter(
        ({ origin, place }) => origin?.root === undefined || !isExcluded(place.file),
      );

    let results = await judgeAll(roots);
    const fixed: Fixed[] = [];
    for (let round = 0; options.fix && round < MAX_FIX_ROUNDS; round++) {
      const made = await fixFiles(results);
      if (made.length === 0) break;
      fixed.push(...made);
      read = await withFilesReread(read, new Set(made.map(({ place }) => place.file)));
      results = await judgeAll(filled(read));
    }
    const { strict: isStrict = false } = options;
    return runOf(results, {
      isStrict,
      basis: source.basis,
      fixed: options.fix ? fixed : undefined,
      hasBase: !!old,
      hasCluster: cluster !== false,
    });
  });
}

function hasObjects({ manifests }: Root): boolean {
  return manifests.some((each) => !isEntry(each) || each.object);
}

async function judgeBase(
  roots: readonly Root[],
  context: RootContext,
  warn: SourceOptions['warn'],
): Promise<JudgedRoot[]> {
  const judged = roots.map((root) => new JudgedRoot(root, context));
  const broken = [];
  for (const root of judged) broken.push(...(await root.judge()).filter(({ status }) => status === 'error'));
  const [first, ...others] = broken;
  if (first) {
    const where = `${formatPlace(first.place)}${others.length > 0 ? ` and ${others.length} more` : ''}`;
    warn?.(
      `the base cannot be checked at ${where}, so what is found there counts as new, and its changes and deletions are not seen.`,
    );
  }
  return judged;
}

async function judgeRoots(
  roots: readonly Root[],
  context: RootContext,
  old?: readonly JudgedRoot[],
): Promise<Checked[]> {
  const judged = roots.map((root) => new JudgedRoot(root, context));
  const base = old && new Base(old, judged);
  const deletions = new Deletions(context.before, context.config, judged);
  const results: Checked[][] = [];
  for (const each of judged) {
    const alone = await each.judge(base && { objects: base.objectsBefore(each.root), deletions });
    const found = await withoutFoundElsewhere(alone, each, judged, context);
    results.push(base ? found.map((checked) => base.withKnown(checked, each.root)) : found);
  }
  // A claim's own line says more than its namespace's, and each claim is judged once.
  const gone =
    base?.gone.toSorted(
      (a, b) => Number(a.identity.namespace === undefined) - Number(b.identity.namespace === undefined),
    ) ?? [];
  const deleted = gone.flatMap((earlier): Checked | [] => {
    const [findings, { place, identity, root }] = [deletions.ofRemoved(earlier), earlier];
    const origin = { root: root.root.folder };
    return findings.length > 0
      ? { place, identity, origin, status: 'admitted', operation: 'DELETE', verdict: { findings } }
      : [];
  });
  return [...results.flat(), ...deleted];
}

async function withFilesReread(roots: readonly Root[], files: ReadonlySet<string>): Promise<Root[]> {
  const [plain, ...built] = roots;
  const manifests: Manifest[][] = [];
  for (const ofFile of groupBy(plain?.manifests ?? [], (each) => [
    each.place.file,
    isEntry(each) && each.isRendered === true,
  ])) {
    const [{ place }, isFromFile] = [ofFile[0], ofFile.some((each) => isEntry(each) && !each.isRendered)];
    manifests.push(
      isFromFile && files.has(place.file)
        ? await readFile({ path: place.file, isNamed: !ofFile.some((each) => isEntry(each) && !each.object) })
        : ofFile,
    );
  }
  return [{ manifests: manifests.flat() }, ...built];
}

function withFlags(config: Config, { mode, ignore = [] }: CheckOptions): Config {
  const unknown = ignore.find((id) => !IGNORABLE_IDS.includes(id));
  if (unknown !== undefined) {
    const ofRule = IGNORABLE_IDS.filter((id) => id.split('/')[0] === unknown.split('/')[0]);
    throw new Error(
      `--ignore: ${quote(unknown)} is no finding. Use any of: ${(ofRule.length > 0 ? ofRule : IGNORABLE_IDS).join(', ')}`,
    );
  }
  return { ...config, forcedMode: mode, ignore: [...config.ignore, ...ignore] };
}

function requireRecent({ takenAt }: Basis, maxAge: number): void {
  if (takenAt === undefined)
    throw new Error('--max-age needs a snapshot that says when it was taken. `stowage snapshot` writes one.');
  if (Date.now() - Date.parse(takenAt) > maxAge)
    throw new Error(
      `the snapshot was taken ${age(Date.parse(takenAt), Date.now())} ago, which is past --max-age. Take a new one with \`stowage snapshot\`.`,
    );
}
