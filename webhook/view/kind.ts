import type { z } from 'zod';
import type { Watched } from '../client/index.js';
import { readShape, type WatchedPod } from '../kube/index.js';
import type { Index, Members } from './grouping.js';
import { cutLongStrings } from './shares.js';

/** The definition of a kind in the view. `O` is the object as its schema reads it, and `R` the record that is kept. */
export interface Kind<R = unknown, O = unknown, IndexName extends string = string> extends Watched {
  /** The view is ready without this kind, and only denials that depend on it are dropped. Other kinds are required. */
  isAdvisory?: boolean;
  /** Only the commands read it, so the webhook does not watch it. */
  isForCommands?: boolean;
  /** An object of it changes no verdict in another namespace. */
  concernsOwnNamespace?: boolean;
  /** Names every field that the record is made from. */
  schema: z.ZodType<O>;
  /** What a snapshot keeps, if that is more. */
  snapshotSchema?: z.ZodType;
  /** Fields that an older snapshot may lack, and whose absence would otherwise mean that they are not set. */
  laterFields?: readonly string[];
  /** A wider field selector for commands that read the cluster once. */
  readOnceSelectors?: readonly string[];
  /** Replaces parts of what is watched, where the config says what to read. Undefined if nothing need be read. */
  select?(settings: AutoscalerSettings): Partial<Watched> | undefined;
  /** Reduces the object to the parts that the config trusts, for the view and for a snapshot. */
  reduce?(object: O, settings: AutoscalerSettings): O;
  /** Undefined for an object that is not worth keeping. */
  record(object: O, settings: ViewSettings): R | undefined;
  /** These are kept from the start, so that no review waits for one to be built. */
  indexes?: Record<IndexName, Index<R>>;
  /** Users apply this kind, so `check` applies its manifests to the view. */
  isApplied?: boolean;
  /** What Stowage may do to it besides list and watch. */
  verbs?: string[];
}

export function defineKind<R, O, IndexName extends string = never>(kind: Kind<R, O, IndexName>): Kind<R, O, IndexName> {
  return kind;
}

export interface Records {
  get<R>(kind: Kind<R>, name: string, namespace?: string): R | undefined;
  all<R>(kind: Kind<R>): Iterable<R>;
  /** The index is one of the kind's, by name, or a rule's own. That must be the same function at every call. */
  where<R, Name extends string>(
    kind: Kind<R, unknown, Name>,
    index: NoInfer<Name | Index<R>>,
    value: string,
  ): Members<R>;
}

export interface AutoscalerSettings {
  /** `status` is the `namespace/name` of cluster-autoscaler's ConfigMap. */
  clusterAutoscaler: { status?: string };
}

/** Something that a rule needs to know of each pod with volumes. The view keeps the answer, and not the pod. */
export class PodFact<T> {
  constructor(
    readonly name: string,
    readonly read: (pod: WatchedPod) => T | undefined,
  ) {}

  of({ facts }: { facts?: Readonly<Record<string, unknown>> }): T | undefined {
    return facts?.[this.name] as T | undefined;
  }
}

export interface ViewSettings extends AutoscalerSettings {
  podFacts: readonly PodFact<unknown>[];
  /** Those of the kinds' `laterFields` that the source lacks. */
  lackedFields?: readonly string[];
}

export const NO_SETTINGS: ViewSettings = { clusterAutoscaler: {}, podFacts: [] };

/** A copy of the object with only what Stowage reads of it, and no string of unbounded length. Throws a ShapeError. */
export function readAs(kind: Kind, raw: unknown, settings: AutoscalerSettings, schema: z.ZodType): unknown {
  const object = readShape(schema, raw);
  if (kind.reduce) return kind.reduce(object, settings);
  if (kind.isNamespaced) cutLongStrings(object);
  return object;
}

/** Throws a ShapeError. */
export function readRecord<R>(kind: Kind<R>, raw: unknown, settings: ViewSettings = NO_SETTINGS): R | undefined {
  const object = readShape(kind.schema, raw);
  if (kind.reduce) return kind.record(kind.reduce(object, settings), settings);
  const hasLongStrings = kind.isNamespaced && cutLongStrings(object);
  const record = kind.record(object, settings);
  // A slice of a string keeps the whole string in memory, so such a record gets its own copies.
  return hasLongStrings ? structuredClone(record) : record;
}

/** What to list and watch for a kind under this config, if anything. */
export function selectionOf<K extends Watched & Pick<Kind, 'select'>>(
  kind: K,
  settings: AutoscalerSettings,
): K | undefined {
  const selected = kind.select?.(settings);
  return kind.select ? selected && { ...kind, ...selected } : kind;
}
