import { z } from 'zod';
import { readShape } from '../shape.js';
import { term } from './schema/common.js';

export const PATCHED = 'stowage.dev/patched';

const note = z.string();

// A stored format: every later release must read what this one writes. docs/patches.md describes it.
const patchRecord = z.looseObject({
  version: z.literal(1),
  'local-volume': z
    .object({ note, claims: z.array(z.object({ claim: z.string(), volume: z.string() })), added: term })
    .optional(),
  'attach-limit': z
    .object({
      note,
      /** On a pod. */
      excluded: z.array(z.object({ key: z.string(), values: z.array(z.string()) })).optional(),
      /** On a CSINode. `reported` is the driver's own count, absent if it gave none. */
      capped: z.array(z.object({ driver: z.string(), cap: z.int(), reported: z.int().optional() })).optional(),
    })
    .optional(),
  ownership: z.looseObject({ note }).optional(),
});

export type PatchRecord = z.infer<typeof patchRecord>;
export type PinRecord = NonNullable<PatchRecord['local-volume']>;
export type Exclusion = NonNullable<NonNullable<PatchRecord['attach-limit']>['excluded']>[number];
export type Cap = NonNullable<NonNullable<PatchRecord['attach-limit']>['capped']>[number];

interface Annotated {
  metadata?: { annotations?: { [PATCHED]?: string } };
}

const NOTHING_PATCHED: PatchRecord = { version: 1 };

/** Undefined when the annotation is there but is not Stowage's. */
export function readPatched({ metadata }: Annotated): PatchRecord | undefined {
  const json = metadata?.annotations?.[PATCHED];
  if (json === undefined) return NOTHING_PATCHED;
  try {
    return readShape(patchRecord, JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** A copy of the object with these rules' entries replaced or, where undefined, removed. */
export function withPatched<T extends Annotated>(object: T, entries: Partial<PatchRecord>): T {
  const json = JSON.stringify({ ...(readPatched(object) ?? NOTHING_PATCHED), ...entries });
  const { [PATCHED]: previous, ...others } = object.metadata?.annotations ?? {};
  const annotations = json === JSON.stringify(NOTHING_PATCHED) ? others : { ...others, [PATCHED]: json };
  return { ...object, metadata: { ...object.metadata, annotations } };
}
