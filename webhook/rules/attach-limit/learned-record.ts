// Stored formats: every later release must read what this one writes. docs/reference/stored-formats.md describes them.
import * as z from 'zod';
import { parseJsonAs } from '../../kube/index.js';
import { MAX_CSI_COUNT } from '../../settings.js';
import type { CsiNodeObject, Node, NodeSet, View } from '../../view/index.js';

export const LEARNED = 'stowage.dev/learned';
const EVICTED = 'stowage.dev/evicted';

/** How long a learned limit, or the note of an eviction, is kept. */
export const KEPT_FOR_MS = 24 * 60 * 60_000;

const learnedLimit = z.object({ driver: z.string(), max: z.int().min(1).max(MAX_CSI_COUNT), seen: z.iso.datetime() });
const learnedRecord = z.object({ version: z.literal(1), limits: z.array(learnedLimit) });

/** Pods of `owner` that were created after `createdBy` replace pods that were evicted at the time `at`. */
const eviction = z.object({ owner: z.string(), createdBy: z.iso.datetime(), at: z.iso.datetime() });
const evictedRecord = z.object({ version: z.literal(1), evictions: z.array(eviction) });

export type LearnedLimit = z.infer<typeof learnedLimit>;
export type PastEviction = z.infer<typeof eviction>;

export function learnedLimits(annotation: string | undefined): LearnedLimit[] {
  return annotation === undefined ? [] : (parseJsonAs(learnedRecord, annotation)?.limits ?? []);
}

export function learnedOn({ metadata }: CsiNodeObject): LearnedLimit[] {
  return learnedLimits(metadata.annotations?.[LEARNED]);
}

export function withLearned(csiNode: CsiNodeObject, limits: LearnedLimit[]): CsiNodeObject {
  return withAnnotation(csiNode, LEARNED, limits.length > 0 ? { version: 1, limits } : undefined);
}

export function evictionsOn({ metadata }: CsiNodeObject, now: number): PastEviction[] {
  const { evictions = [] } = parseJsonAs(evictedRecord, metadata.annotations?.[EVICTED] ?? '') ?? {};
  return evictions.filter(({ at }) => now - Date.parse(at) < KEPT_FOR_MS);
}

export function withEvictions(csiNode: CsiNodeObject, evictions: PastEviction[]): CsiNodeObject {
  return withAnnotation(csiNode, EVICTED, evictions.length > 0 ? { version: 1, evictions } : undefined);
}

function withAnnotation(csiNode: CsiNodeObject, key: string, record: object | undefined): CsiNodeObject {
  const { [key]: _, ...others } = csiNode.metadata.annotations ?? {};
  const annotations = record ? { ...others, [key]: JSON.stringify(record) } : others;
  return { ...csiNode, metadata: { ...csiNode.metadata, annotations } };
}

const hasLearnedLimit = ({ annotations }: Node): boolean => annotations?.[LEARNED] !== undefined;

export function nodesWithLearnedLimits({ nodes }: View): NodeSet {
  return nodes.passing(hasLearnedLimit);
}
