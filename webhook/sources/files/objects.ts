import { apiVersionOf, ShapeError, typeOf, type KubeObject } from '../../kube/index.js';
import { tidy } from '../../kube/tidy.js';
import { quote } from '../../rules/index.js';
import { isMap } from '../../util.js';
import { WATCHED_KINDS } from '../../view/index.js';
import { ADAPTERS } from '../../workloads/index.js';
import { lineFinder, type LineFinder } from './field-lines.js';
import { findJsonFault, MAX_LENGTH_TO_SEARCH, parseJson, tryJson } from './json.js';
import { InputError, nameOf, readText, type Parsed, type Place, type SizeLimit } from './text.js';
import type { UnknownField } from './variables.js';
import { parseYaml, parseYamlApart } from './yaml.js';

/** A document, or an item of a list. */
export interface Entry {
  place: Place;
  /** Absent for other YAML, such as a chart's values. */
  object?: KubeObject;
  /** Only where lines were asked for, and are those of the file. */
  lineOf?: LineFinder;
  isListItem?: boolean;
  /** The error, if its API version is one that Kubernetes has removed. Its fields may then mean something else. */
  outdated?: string;
  /** Which of its file's manifests it is, broken ones included. */
  index?: number;
  /** A tool printed it, so there is no file to fix. */
  isRendered?: boolean;
  /** For a file that was not read: what it is one of. */
  passedOver?: string;
  unknown?: UnknownField[];
}

export type Manifest = Entry | InputError;

export function isEntry(manifest: Manifest): manifest is Entry {
  return !(manifest instanceof InputError);
}

export const NOT_AN_OBJECT = 'is not a Kubernetes object: it has no apiVersion and kind.';

export const MANIFEST_LIMIT: SizeLimit = { mebibytes: 32, remedy: 'Split it into several files.' };

/** The entries of a YAML or JSON file, with lists opened and empty documents left out. Throws an InputError. */
export async function readEntries(path: string, limit: SizeLimit = MANIFEST_LIMIT): Promise<Entry[]> {
  return parseEntries(await readText(path, limit), nameOf(path));
}

/** For a file that is of use only whole. Throws an InputError. */
export function parseEntries(text: string, file: string): Entry[] {
  return manifestsIn(parseJson(text) ?? parseAsYaml(text, file), file, false).map(orThrow);
}

/** As in kubectl, invalid JSON may be flow-style YAML. Nobody writes a large file so, and the try would take gigabytes. */
function parseAsYaml(text: string, file: string): Parsed {
  const throwJsonFault = (): void => {
    const fault = findJsonFault(text);
    if (fault) throw new InputError({ file, line: fault.line }, fault.reason);
  };
  if (text.length > MAX_LENGTH_TO_SEARCH) throwJsonFault();
  try {
    return parseYaml(text, file);
  } catch (error) {
    if (error instanceof InputError) throwJsonFault();
    throw error;
  }
}

function orThrow(manifest: Manifest): Entry {
  if (isEntry(manifest)) return manifest;
  throw manifest;
}

/** The entries of one item of a JSON list. Throws an InputError. */
export function parseListItem(text: string, list: KubeObject, place: Required<Place>): Entry[] {
  const linesBefore = place.line - 1;
  const item = tryJson(text) ?? parseYaml(text, place.file, undefined, { linesBefore, aliased: 0 }).documents[0]?.value;
  at(place, () => tidy(item));
  return entriesOfItem(item, place, NO_LINES, list).map(orThrow);
}

const NO_LINES: Parsed['lines'] = new Map();

/** A broken document, or a broken item of a list, costs only itself. */
export function parseManifests(text: string, file: string): Manifest[] {
  const json = parseJson(text);
  const parts = json ? [json] : parseYamlApart(text, file);
  const manifests = parts.flatMap((part) => (part instanceof InputError ? part : manifestsIn(part, file, true)));
  return manifests.map((each, index) => (isEntry(each) ? Object.assign(each, { index }) : each));
}

function manifestsIn({ documents, lines }: Parsed, file: string, withFieldLines: boolean): Manifest[] {
  return documents.flatMap(({ value, line, text }) => {
    if (value === null) return [];
    try {
      tidy(value);
    } catch (error) {
      if (error instanceof ShapeError) return new InputError({ file, line }, error.message);
      throw error;
    }
    return entriesOf(value, { file, line }, lines, withFieldLines ? lineFinder(text, line) : undefined);
  });
}

/** Adds the file and line to a ShapeError. */
export function at<T>(place: Place, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof ShapeError ? new InputError(place, error.message) : error;
  }
}

function entriesOf(value: unknown, place: Place, lines: Parsed['lines'], lineOf?: LineFinder): Manifest[] {
  const open = (items: unknown[], list?: KubeObject): Manifest[] =>
    items.flatMap((item, index) => {
      const inItem: LineFinder | undefined = lineOf && ((path) => lineOf([...(list ? ['items'] : []), index, ...path]));
      return entriesOfItem(item, { file: place.file, line: lines.get(item) ?? place.line }, lines, list, inItem);
    });

  if (Array.isArray(value)) return value.length > 0 && value.every(hasType) ? open(value) : [{ place }];
  if (!hasType(value)) {
    if (!isMap(value) || !looksLikeObject(value)) return [{ place }];
    const lacks = `has no ${typeof value.kind === 'string' && value.kind ? 'apiVersion' : 'kind'}.`;
    const { kind, apiVersion } = value;
    const isOurs =
      typeof kind === 'string'
        ? isBuiltIn(KNOWN_TYPES.get(kind.toLowerCase()))
        : BUILT_IN_VERSION.test(String(apiVersion));
    return [
      new InputError(place, value.items ? `the list ${lacks} Was the file cut off?` : `the object ${lacks}`, !isOurs),
    ];
  }
  const { apiVersion, kind, items } = value;
  const misspelling = findMisspelling(apiVersion, kind);
  if (misspelling !== undefined && /v\d+(alpha|beta)\d+$/.test(apiVersion))
    return [{ place, object: value, outdated: misspelling }];
  if (misspelling !== undefined) return [new InputError(place, misspelling)];
  // A custom resource can be named like a list, and then has a name of its own.
  const hasItems = kind.endsWith('List') && (Array.isArray(items) || !(isMap(value.metadata) && value.metadata.name));
  if (!hasItems) return [lineOf ? { place, object: value, lineOf } : { place, object: value }];
  if (items !== undefined && !Array.isArray(items)) return [new InputError(place, 'items: expected a list.')];
  if (isOnePage(value))
    return [new InputError(place, 'is only one page of a longer list. Get all of it with `kubectl get`.')];
  return open(items ?? [], value);
}

/** `list` is absent for an item of a bare array. */
function entriesOfItem(
  item: unknown,
  place: Place,
  lines: Parsed['lines'],
  list?: KubeObject,
  lineOf?: LineFinder,
): Manifest[] {
  if (!isMap(item)) return [new InputError(place, 'has a list item that is not an object.')];
  // The API server leaves the type out of the items of a NodeList and the like.
  const isTyped = Boolean(item.kind) || !list || list.kind === 'List';
  const typed = isTyped ? item : { apiVersion: list.apiVersion, kind: list.kind.slice(0, -'List'.length), ...item };
  const entries = entriesOf(typed, place, lines, lineOf);
  if (list) for (const entry of entries) if (isEntry(entry)) entry.isListItem = true;
  return entries;
}

/** Whether this is a list whose items can be read. */
export function isList(value: unknown): value is KubeObject {
  return (
    hasType(value) &&
    value.kind.endsWith('List') &&
    Array.isArray(value.items) &&
    !isOnePage(value) &&
    !findMisspelling(value.apiVersion, value.kind)
  );
}

function isOnePage({ metadata }: KubeObject): boolean {
  return isMap(metadata) && Boolean(metadata.continue);
}

function hasType(value: unknown): value is KubeObject {
  return isMap(value) && [value.apiVersion, value.kind].every((field) => typeof field === 'string' && field !== '');
}

/** A Chart.yaml has an apiVersion, and a values.yaml may have a kind, but neither has metadata beside it. */
function looksLikeObject({ apiVersion, kind, metadata, spec, items }: Record<string, unknown>): boolean {
  return (metadata ?? items) !== undefined && (apiVersion ?? kind ?? spec) !== undefined;
}

/** HorizontalPodAutoscalers have several versions, and only add one warning. */
const KNOWN_TYPES = new Map(
  [...WATCHED_KINDS, ...ADAPTERS, { group: '', kind: 'List' }]
    .toReversed()
    .map((type) => [type.kind.toLowerCase(), type]),
);

const CURRENT_VERSIONS = new Map([...KNOWN_TYPES.values()].map((type) => [type.kind, apiVersionOf(type)]));

const BUILT_IN_VERSION = /^((apps|batch|storage\.k8s\.io)\/)?v1$/;

function isBuiltIn(type?: object): boolean {
  return type !== undefined && !('isCustom' in type && type.isCustom);
}

/** Whether a finding may point into an object of this kind. */
export function isReadKind({ kind, apiVersion }: KubeObject): boolean {
  return KNOWN_TYPES.has(kind.toLowerCase()) && !(kind === 'ConfigMap' && apiVersion === 'v1');
}

/** A mistyped Deployment must be an error, not skipped as a kind that Stowage has no rule for. */
function findMisspelling(apiVersion: string, kind: string): string | undefined {
  if (CURRENT_VERSIONS.get(kind) === apiVersion) return undefined;
  const letters = /^[a-z]*$/i.test(kind) ? kind : kind.normalize('NFKC').replace(/[^a-z]/gi, '');
  const known = KNOWN_TYPES.get(letters.toLowerCase());
  const { group } = typeOf({ apiVersion, kind });
  // Many projects have a Cluster or a Tenant.
  if (!known || ('isCustom' in known && known.isCustom && group !== known.group)) return undefined;
  // The beta versions of the built-in kinds are gone. A custom resource may have any version.
  const isServed = ('isCustom' in known && known.isCustom) || apiVersion === apiVersionOf(known);
  // Only a group with a dot can hold a custom resource of the same name.
  if (group === known.group ? kind === known.kind && isServed : group.includes('.')) return undefined;
  const meant = `${known.kind} in ${apiVersionOf(known)}`;
  return `Kubernetes has no kind ${quote(kind)} in ${quote(apiVersion)}. Did you mean ${meant}?`;
}
