// A manifest file that is changed in place. Every byte outside the changed fields stays as it is.
import { randomUUID } from 'node:crypto';
import { access, chmod, chown, constants, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import jsonPatch, { type Operation } from 'fast-json-patch';
import {
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  type Document,
  type ParsedNode,
  type YAMLMap,
} from 'yaml';
import type { KubeObject } from '../../kube/index.js';
import { isMap as isPlainMap } from '../../util.js';
import { isEntry, parseManifests } from './objects.js';
import { CannotEdit, childOf, Editor, type Splice } from './splices.js';
import { valueAt } from './variables.js';

export { CannotEdit } from './splices.js';

/** The edits of one finding. `index` counts the file's manifests, broken ones included. */
export interface Fix {
  index: number;
  edits: Operation[];
}

/** Lines and columns count from 1, and the end is exclusive. */
export interface Replacement {
  region: Record<'startLine' | 'startColumn' | 'endLine' | 'endColumn', number>;
  text: string;
}

interface Encoding {
  mark: number[];
  decode(bytes: Buffer): string;
  encode(text: string): Buffer;
}

/** UTF-8 is edited as single bytes, so that even one that is invalid is kept. All that is inserted is ASCII. */
const BYTES = {
  decode: (bytes: Buffer) => bytes.toString('latin1'),
  encode: (text: string) => Buffer.from(text, 'latin1'),
};
const ENCODINGS: Encoding[] = [
  { mark: [0xff, 0xfe], decode: (bytes) => bytes.toString('utf16le'), encode: (text) => Buffer.from(text, 'utf16le') },
  {
    mark: [0xfe, 0xff],
    decode: (bytes) => Buffer.from(bytes).swap16().toString('utf16le'),
    encode: (text) => Buffer.from(text, 'utf16le').swap16(),
  },
  { mark: [0xef, 0xbb, 0xbf], ...BYTES },
];

const UNSURE = 'the edit could change more of the file than that field';

export class EditableFile {
  private readonly encoding: Encoding;
  private readonly source: string;
  private readonly lines = new LineCounter();
  private readonly objects: (KubeObject | undefined)[];
  /** By `labelOf`, in the order of the file. */
  private readonly nodes = new Map<string, [Document.Parsed, YAMLMap.Parsed][]>();
  private readonly editor: Editor;

  private constructor(
    private readonly path: string,
    private readonly bytes: Buffer,
  ) {
    this.encoding = ENCODINGS.find(({ mark }) => mark.every((byte, index) => bytes[index] === byte)) ?? {
      mark: [],
      ...BYTES,
    };
    this.source = this.encoding.decode(bytes.subarray(this.encoding.mark.length));
    this.objects = objectsIn(bytes);
    this.editor = new Editor(this.source);
    for (const document of parseAllDocuments(this.source, {
      uniqueKeys: false,
      lineCounter: this.lines,
      schema: 'failsafe',
    }))
      this.index(document, document.contents);
  }

  static async open(path: string): Promise<EditableFile> {
    if (!(await stat(path)).isFile()) throw new CannotEdit('it is not a regular file');
    return new EditableFile(await realpath(path), await readFile(path));
  }

  /** Throws a CannotEdit. */
  splicesFor({ index, edits }: Fix): Splice[] {
    const object = this.objects[index];
    if (object?.sops) throw new CannotEdit('SOPS has signed the file');
    const label = (each?: KubeObject): string => labelOf((path) => valueAt(each, path));
    const [document, root] = this.nodes.get(label(object))?.[0] ?? [];
    if (!document || !root || document.errors.length > 0) throw new CannotEdit(UNSURE);
    return edits.map((each) =>
      this.editor.spliceFor(each, document, root, (path) => valueAt(object, path) !== undefined),
    );
  }

  replacementsFor(fix: Fix): Replacement[] {
    const positionOf = (offset: number): [number, number] => {
      const { line, col } = this.lines.linePos(offset);
      const before = Buffer.concat([
        Buffer.from(this.encoding.mark),
        this.encoding.encode(this.source.slice(offset - col + 1, offset)),
      ]);
      return [line, legacyHookDecode(before).length + 1];
    };
    return this.splicesFor(fix).map(({ start, end, text }) => {
      const [[startLine, startColumn], [endLine, endColumn]] = [positionOf(start), positionOf(end)];
      return { region: { startLine, startColumn, endLine, endColumn }, text };
    });
  }

  /** Writes the file only if it then reads as the old objects with just these edits. Throws a CannotEdit. */
  async write(fixes: readonly Fix[]): Promise<void> {
    const splices = fixes.flatMap((each) => this.splicesFor(each)).sort((a, b) => a.start - b.start);
    const parts = splices.flatMap(({ start, text }, index) => [
      this.source.slice(splices[index - 1]?.end ?? 0, start),
      text,
    ]);
    const text = parts.join('') + this.source.slice(splices.at(-1)?.end);
    const bytes = Buffer.concat([Buffer.from(this.encoding.mark), this.encoding.encode(text)]);
    const expected = JSON.parse(JSON.stringify(this.objects)) as unknown[];
    for (const { index, edits } of fixes) jsonPatch.applyPatch(expected[index], edits);
    if (!isDeepStrictEqual(JSON.parse(JSON.stringify(objectsIn(bytes))), expected)) throw new CannotEdit(UNSURE);
    await this.replaceWith(bytes);
  }

  /** By a rename, so that no reader and no crash ever meets half a file. */
  private async replaceWith(bytes: Buffer): Promise<void> {
    const [{ mode, uid, gid }, temporary] = [
      await stat(this.path),
      join(dirname(this.path), `.stowage-${randomUUID()}`),
    ];
    await access(this.path, constants.W_OK);
    try {
      await writeFile(temporary, bytes, { mode, flag: 'wx', flush: true });
      // Only root may give a file away.
      await chown(temporary, uid, gid).catch(() => undefined);
      await chmod(temporary, mode);
      if (!this.bytes.equals(await readFile(this.path)))
        throw new CannotEdit('something else has changed the file meanwhile');
      await rename(temporary, this.path);
    } finally {
      await rm(temporary, { force: true });
    }
  }

  private index(document: Document.Parsed, node: ParsedNode | null | undefined): void {
    const items = isSeq(node) ? node : childOf(node, 'items');
    if (isSeq(items)) for (const item of items.items) this.index(document, item);
    if (!isMap(node)) return;
    const label = labelOf((path) => {
      const found = path.reduce<ParsedNode | null | undefined>(childOf, node);
      const scalar = found && 'resolve' in found ? found.resolve(document) : found;
      return isScalar(scalar) && !/^(|~|null)$/.test(scalar.source ?? '') ? scalar.value : undefined;
    });
    this.nodes.set(label, [...(this.nodes.get(label) ?? []), [document, node]]);
  }
}

function objectsIn(bytes: Buffer): (KubeObject | undefined)[] {
  return parseManifests(legacyHookDecode(bytes), '').map((each) => (isEntry(each) ? each.object : undefined));
}

/** Tells the objects of a file apart. */
function labelOf(read: (path: string[]) => unknown): string {
  const fields = [['kind'], ...['namespace', 'name', 'generateName'].map((key) => ['metadata', key])].map(read);
  return JSON.stringify(fields.map((each) => (isPlainMap(each) ? undefined : each)));
}
