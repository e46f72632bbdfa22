// Builds a kustomization with the user's own kustomize or kubectl, and finds the source file of each object.
import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { text, typeOf, type KubeObject } from '../../kube/index.js';
import { quoteMessage } from '../../rules/index.js';
import { isMap, remember } from '../../util.js';
import { isEntry, isReadKind, MANIFEST_LIMIT, parseManifests, type Entry, type Manifest } from './objects.js';
import { InputError, readText } from './text.js';
import { runTool, ToolError } from './tools.js';
import { parseYaml } from './yaml.js';

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

const ORIGIN = 'config.kubernetes.io/origin';
const PIPE_IT = 'Build it yourself and pipe that into `stowage check -`, and leave the folder out with --exclude.';

/** What a failed build says, and what that means. Its own words may quote a chart's values, which can be secret. */
const CAUSES: [RegExp, string][] = [
  [/--enable-helm/, 'it has helmCharts, which need --enable-helm, and Stowage turns on no plugins'],
  [/external plugins disabled/, 'it needs a plugin, and Stowage turns on none'],
  [/security; file/, 'it reads a file outside its own folder, which needs --load-restrictor'],
  [/failed to run '\S*git (fetch|clone)/, 'it names a remote resource that could not be fetched'],
];

function describeFailure(message: string): string {
  const [, cause] = CAUSES.find(([sign]) => sign.test(message)) ?? [];
  return cause
    ? `${cause}. ${PIPE_IT}`
    : `${quoteMessage(message)}. Correct that, or leave the folder out with --exclude.`;
}

export interface Kustomization {
  isComponent: boolean;
  /** The files and folders that it uses, as absolute paths. */
  uses: string[];
  patches: string[];
}

export function isKustomization(object: KubeObject): boolean {
  return typeOf(object).group === 'kustomize.config.k8s.io';
}

/** Any string in it may be a path, so this needs no list of Kustomize's fields. One that is broken fails its build. */
export async function readKustomization(folder: string, name: string): Promise<Kustomization> {
  const file = join(folder, name);
  const fields = await readText(file, MANIFEST_LIMIT)
    .then((source) =>
      parseYaml(source, file)
        .documents.map(({ value }) => value)
        .find(isMap),
    )
    .catch(() => undefined);
  const stringsIn = (value: unknown): string[] =>
    typeof value === 'string'
      ? [value]
      : typeof value === 'object' && value
        ? Object.values(value).flatMap(stringsIn)
        : [];
  const pathsIn = (...keys: string[]): string[] =>
    // A generator's file may be given as key=path.
    keys.flatMap((key) => stringsIn(fields?.[key])).map((path) => resolve(folder, path.replace(/^[^=/]*=/, '')));
  const patches = pathsIn('patches', 'patchesStrategicMerge', 'patchesJson6902');
  const resources = pathsIn('resources', 'bases', 'components', 'transformers', 'generators', 'validators');
  const others = pathsIn(
    'configMapGenerator',
    'secretGenerator',
    'replacements',
    'crds',
    'configurations',
    'openapi',
    'helmCharts',
  );
  return {
    isComponent: fields?.kind === 'Component',
    uses: [...resources, ...[...patches, ...others].filter((each) => /\.\w+$/.test(each))],
    patches,
  };
}

async function build(folder: string): Promise<string | undefined> {
  return (await runTool('kustomize', ['build', folder])) ?? runTool('kubectl', ['kustomize', folder]);
}

export async function buildKustomization(folder: string): Promise<Manifest[]> {
  const [real, wrapper] = [await realpath(folder), await realpath(await mkdtemp(join(tmpdir(), 'stowage-')))];
  try {
    // Kustomize names each object's source only if the outermost kustomization asks for it.
    const asking = { resources: [relative(wrapper, real)], buildMetadata: ['originAnnotations'] };
    await writeFile(join(wrapper, 'kustomization.yaml'), JSON.stringify(asking));
    // The error of a build without the wrapper names only the user's own files.
    const output = await build(wrapper).catch(() => build(real));
    if (output === undefined)
      return [
        new InputError(
          { file: folder },
          'is a kustomization, and PATH has neither kustomize nor kubectl. Install one, or leave the folder out with --exclude.',
        ),
      ];
    const sources = new Map<string, Promise<Entry[]>>();
    const fileOf = (origin: string): string => join(folder, relative(real, resolve(wrapper, origin)));
    return await Promise.all(parseManifests(output, folder).map((each) => atItsSource(each, folder, fileOf, sources)));
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return [
      new InputError(
        { file: folder },
        `Kustomize cannot build it: ${describeFailure(error.message.replaceAll(real, folder))}`,
      ),
    ];
  } finally {
    await rm(wrapper, { recursive: true, force: true });
  }
}

const named = z.object({ metadata: z.object({ name: z.string() }) });
const nameOf = (object: unknown): string => named.safeParse(object).data?.metadata.name ?? '';
const originSchema = z.object({ path: text, configuredIn: text, repo: text });

async function atItsSource(
  built: Manifest,
  folder: string,
  fileOf: (origin: string) => string,
  sources: Map<string, Promise<Entry[]>>,
): Promise<Manifest> {
  if (!isEntry(built)) return new InputError({ file: folder }, `in what Kustomize built: ${built.reason}`);
  const { object, outdated } = built;
  const { annotations } = isMap(object?.metadata) ? object.metadata : {};
  const stated = isMap(annotations) ? annotations[ORIGIN] : undefined;
  if (isMap(annotations)) Reflect.deleteProperty(annotations, ORIGIN);
  const origin = originSchema.safeParse(
    typeof stated === 'string' && parseYaml(stated, folder).documents[0]?.value,
  ).data;
  const path = origin?.repo === undefined ? (origin?.path ?? origin?.configuredIn) : undefined;
  const entry: Entry = {
    place: { file: path === undefined ? folder : fileOf(path) },
    object,
    outdated,
    isRendered: true,
  };
  if (path === undefined || !object || !isReadKind(object)) return entry;

  const read = (file: string): Promise<Entry[]> =>
    readText(file, MANIFEST_LIMIT).then(
      (source) => parseManifests(source, file).filter(isEntry),
      () => [],
    );
  // An overlay may have put a prefix and a suffix around the name.
  const [source] = (await remember(sources, entry.place.file, read))
    .filter((each) => each.object?.kind === object.kind && nameOf(object).includes(nameOf(each.object)))
    .sort((a, b) => nameOf(b.object).length - nameOf(a.object).length);
  return source ? { ...entry, place: source.place, lineOf: source.lineOf } : entry;
}
