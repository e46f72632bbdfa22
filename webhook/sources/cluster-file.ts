import { readShape, typeOf, type KubeObject } from '../kube/index.js';
import { step } from '../progress.js';
import { clip, count, quote } from '../rules/index.js';
import { groupBy, isMap } from '../util.js';
import { findKind, KINDS, type Kind, type ViewSettings, type WritableView } from '../view/index.js';
import { readDump } from './files/dump.js';
import { at, NOT_AN_OBJECT, type Entry } from './files/objects.js';
import { InputError, nameOf } from './files/text.js';
import { emptyView, markUnread, type Visitor, type Warn } from './listing.js';
import { headerSchema, isSnapshotHeader, SNAPSHOT_FIELDS, SNAPSHOT_HEADER, type Header } from './snapshot.js';
import { statedIdentity, type Identity } from './trim.js';
import { findUnknownKinds, markUnseen } from './unknown-kinds.js';

export interface ClusterFile {
  /** Only a snapshot of version 2 has one. */
  header?: Header;
  /** The kinds that it leaves out, or of which it has objects that cannot be read. Complete after `load`. */
  lackedKinds: string[];
  /** Can be called once. An incomplete view would give wrong verdicts, so any fault in the file is an error. */
  load: (settings: ViewSettings, warn?: Warn, visit?: Visitor) => WritableView;
}

export async function readClusterFile(file: string): Promise<ClusterFile> {
  const dump = await readDump(file);
  const header = findHeader(dump.peek(SNAPSHOT_HEADER.kind));
  const fields = header?.fields ?? (isVersion1(dump.peek()) ? [] : SNAPSHOT_FIELDS);
  const lackedKinds = [...dump.unexportedKinds];
  function load(settings: ViewSettings, warn?: Warn, visit?: Visitor): WritableView {
    const view = emptyView(
      { ...settings, lackedFields: SNAPSHOT_FIELDS.filter((each) => !fields.includes(each)) },
      warn,
    );
    view.takenAt = header && Date.parse(header.takenAt);
    const present = new Set<Kind | undefined>();
    const outdated: Identity[] = [];
    for (const { place, object, outdated: error } of dump.take()) {
      step('Reading objects');
      if (!object) throw new InputError(place, NOT_AN_OBJECT);
      if (error) {
        outdated.push(statedIdentity(object));
        continue;
      }
      if (at(place, () => view.put(object)) && object.kind !== 'ConfigMap') present.add(findKind(typeOf(object)));
      at(place, () => visit?.(object));
    }
    const reason =
      'holds no Kubernetes object that describes a cluster, such as a Node. `stowage snapshot` writes one.';
    if (present.size === 0) throw new InputError({ file: nameOf(file) }, reason);
    for (const {
      0: { apiVersion, kind },
      length: n,
    } of groupBy(outdated, typeOf)) {
      lackedKinds.push(kind);
      const reason = `the cluster file has ${count(n, clip(kind))} in ${clip(apiVersion)}, which Kubernetes has removed`;
      warn?.(`${reason}. Stowage passes over ${n === 1 ? 'it' : 'them'}.`);
      for (const each of KINDS) if (each.kind === kind) view.unknown.set(each, { state: 'unknown', reason });
    }
    markUnseen(view, present, header && fields);
    markUnread(view, header?.unread ?? []);
    for (const [kind, doubt] of header ? [] : findUnknownKinds(view, present)) {
      view.unknown.set(kind, doubt);
      warn?.(`${doubt.reason}, so they count as unknown. ${doubt.remedy ?? ''}`);
    }
    return view;
  }
  return { header, lackedKinds, load };
}

/** Parses no entry after the one that it finds. */
function firstOf(entries: Iterable<Entry>, matches: (entry: Entry) => unknown): Entry | undefined {
  for (const entry of entries) if (matches(entry)) return entry;
  return undefined;
}

function findHeader(entries: Iterable<Entry>): Header | undefined {
  const { place, object } = firstOf(entries, (each) => isSnapshotHeader(each.object)) ?? {};
  if (!place || !object) return undefined;
  if (object.apiVersion === SNAPSHOT_HEADER.apiVersion) return at(place, () => readShape(headerSchema, object));
  throw new InputError(place, `is a snapshot of the format ${quote(object.apiVersion)}, which needs a newer Stowage.`);
}

/** Version 1 has no header. It is a List without any of these fields, which the API server always sets. */
function isVersion1(entries: Iterable<Entry>): boolean {
  const isWhole = ({ metadata, spec, reclaimPolicy }: Partial<KubeObject> = {}): unknown =>
    reclaimPolicy ??
    (isMap(spec) ? spec.persistentVolumeReclaimPolicy : undefined) ??
    (isMap(metadata) && metadata.resourceVersion);
  return !firstOf(entries, ({ isListItem, object }) => !isListItem || isWhole(object));
}
