// The files that describe a cluster: one file, or a folder such as a support bundle.
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ListSplitter } from '../../client/list-splitter.js';
import { typeOf } from '../../kube/index.js';
import { begin } from '../../progress.js';
import { KINDS } from '../../view/index.js';
import { ADAPTERS } from '../../workloads/index.js';
import { SNAPSHOT_HEADER } from '../snapshot.js';
import { tryJson } from './json.js';
import { isList, parseEntries, parseListItem, type Entry } from './objects.js';
import { decode, InputError, nameOf, readChunks, readText, unreadable, type SizeLimit } from './text.js';

/** Just under the longest string that Node can hold. */
const CLUSTER_LIMIT: SizeLimit = { mebibytes: 500, remedy: 'Use `stowage snapshot`, which keeps far fewer fields.' };
const MAX_FILES = 100_000;
const ARCHIVE = /\.(tgz|gz|tar|zip)$/i;
const KNOWN_TYPES = [...KINDS, ...ADAPTERS, typeOf(SNAPSHOT_HEADER)];
/** A bundle also has logs, reports and other kinds. A fault in one of those must not stop the command. */
const HOLDS_KNOWN_KIND = new RegExp(`kind"?: ?"?(${KNOWN_TYPES.map(({ kind }) => kind).join('|')}|List)(List)?\\b`);

/** A folder has a list for each kind that was exported, even an empty one. `kubectl cluster-info dump` lacks these. */
const OFTEN_LEFT_OUT = ['StatefulSet', 'Job', 'CronJob'];

/** Going through its entries may throw an InputError. */
export interface Dump {
  /** With `word`, it may leave out the entries whose text lacks that. */
  peek(word?: string): Iterable<Entry>;
  /** Can be called once, since it frees each entry after its turn. */
  take(): Iterable<Entry>;
  unexportedKinds: string[];
}

/** Throws an InputError. */
export async function readDump(path: string): Promise<Dump> {
  if (ARCHIVE.test(path)) throw new InputError({ file: path }, 'is an archive. Extract it, and pass its folder.');
  begin('Reading the cluster');
  const info = await stat(path).catch(() => undefined);
  if (!info?.isDirectory()) {
    const [chunks, file] = [await readChunks(path, CLUSTER_LIMIT), nameOf(path)];
    return unparsedList(chunks, file) ?? parsedDump(parseEntries(decode(chunks, file), file));
  }

  const entries: Entry[][] = [];
  const exported = new Set<string>();
  let bytes = 0;
  for (const file of await dataFilesIn(path)) {
    const text = await readText(file, CLUSTER_LIMIT);
    if (!HOLDS_KNOWN_KIND.test(text)) continue;
    if ((bytes += text.length) > CLUSTER_LIMIT.mebibytes * 2 ** 20)
      throw new InputError(
        { file: path },
        `holds more than the limit of ${CLUSTER_LIMIT.mebibytes} MiB. ${CLUSTER_LIMIT.remedy}`,
      );
    for (const kind of OFTEN_LEFT_OUT) if (text.includes(`${kind}List`)) exported.add(kind);
    try {
      entries.push(parseEntries(text, file).filter(({ object }) => object));
    } catch (error) {
      // A bundle's redaction breaks the YAML of custom resources, and some are named like a built-in kind.
      const { group } = typeOf({ apiVersion: /apiVersion"?: ?"?([\w./-]+)/.exec(text)?.[1], kind: '' });
      if (KNOWN_TYPES.some((each) => each.group === group)) throw error;
    }
  }
  for (const { object } of entries.flat()) exported.add(object?.kind ?? '');
  // `kubectl get` leaves no trace of an empty kind, so one of these stands for all.
  const isExported = OFTEN_LEFT_OUT.some((kind) => exported.has(kind));
  return parsedDump(entries.flat(), isExported ? [] : OFTEN_LEFT_OUT);
}

function parsedDump(entries: Entry[], unexportedKinds: string[] = []): Dump {
  return { peek: () => entries, take: () => entries.splice(0), unexportedKinds };
}

/** If the file is one JSON list, its items are parsed one at a time, so the file shrinks in memory as the view grows. */
function unparsedList(chunks: Buffer[], file: string): Dump | undefined {
  if (!chunks[0]?.toString('utf8', 0, 64).trim().startsWith('{')) return undefined;
  const [items, lines]: [(Buffer | undefined)[], number[]] = [[], []];
  const splitter = new ListSplitter((item, line) => {
    items.push(item);
    lines.push(line);
  });
  for (const chunk of chunks) splitter.write(chunk);
  const list = splitter.isOneList && tryJson(splitter.end().toString().trim());
  if (!isList(list)) return undefined;
  const parse = (index: number): Entry[] =>
    parseListItem(String(items[index]), list, { file, line: lines[index] ?? 1 });
  return {
    *peek(word) {
      const bytes = Buffer.from(word ?? '');
      for (const [index, item] of items.entries()) if (item?.includes(bytes)) yield* parse(index);
    },
    *take() {
      for (let index = 0; index < items.length; items[index++] = undefined) yield* parse(index);
    },
    unexportedKinds: [],
  };
}

/** Links are not followed: a bundle links to its own logs, and a link may lead anywhere. */
async function dataFilesIn(folder: string): Promise<string[]> {
  const found = await readdir(folder, { recursive: true, withFileTypes: true }).catch((error: unknown) => {
    throw unreadable(folder, error);
  });
  if (found.length > MAX_FILES)
    throw new InputError({ file: folder }, `has more than the limit of ${MAX_FILES} files.`);
  return found
    .filter((each) => each.isFile() && /\.(ya?ml|json)$/i.test(each.name))
    .map(({ parentPath, name }) => join(parentPath, name))
    .sort();
}
