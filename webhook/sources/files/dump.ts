// The files that describe a cluster: one file, or a folder such as a support bundle.
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { typeOf } from '../../kube/index.js';
import { KINDS } from '../../view/index.js';
import { ADAPTERS } from '../../workloads/index.js';
import { SNAPSHOT_HEADER } from '../snapshot.js';
import { entriesOneByOne, parseEntries, type Entry } from './objects.js';
import { InputError, nameOf, readText, unreadable, type SizeLimit } from './text.js';

/** Just under the longest string that Node can hold. */
const CLUSTER_LIMIT: SizeLimit = { mebibytes: 500, remedy: 'Use `stowage snapshot`, which keeps far fewer fields.' };
const MAX_FILES = 100_000;
const ARCHIVE = /\.(tgz|gz|tar|zip)$/i;
const KNOWN_TYPES = [...KINDS, ...ADAPTERS, typeOf(SNAPSHOT_HEADER)];
/** A bundle also has logs, reports and other kinds. A fault in one of those must not stop the command. */
const HOLDS_KNOWN_KIND = new RegExp(`kind"?: ?"?(${KNOWN_TYPES.map(({ kind }) => kind).join('|')}|List)(List)?\\b`);

/** A folder has a list for each kind that was exported, even an empty one. `kubectl cluster-info dump` lacks these. */
const OFTEN_LEFT_OUT = ['StatefulSet', 'Job', 'CronJob'];

export interface Dump {
  /** Going through them may throw an InputError. */
  entries: Iterable<Entry>;
  /** If it has none, the entries need not be searched for one. */
  mayHaveHeader: boolean;
  unexportedKinds: string[];
}

/** Throws an InputError. */
export async function readDump(path: string): Promise<Dump> {
  if (ARCHIVE.test(path)) throw new InputError({ file: path }, 'is an archive. Extract it, and pass its folder.');
  const info = await stat(path).catch(() => undefined);
  if (!info?.isDirectory()) {
    const text = await readText(path, CLUSTER_LIMIT);
    return {
      entries: entriesOneByOne(text, nameOf(path)),
      mayHaveHeader: /stowage\.dev\\?\/v\d/.test(text),
      unexportedKinds: [],
    };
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
  return { entries: entries.flat(), mayHaveHeader: true, unexportedKinds: isExported ? [] : OFTEN_LEFT_OUT };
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
