import { z } from 'zod';

/** The part of an AdmissionReview's request that Stowage reads. */
export const requestSchema = z.object({
  operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
  kind: z.object({ group: z.string().default(''), kind: z.string() }),
  subResource: z.string().optional(),
  name: z.string().optional(),
  namespace: z.string().optional(),
  object: z.unknown().optional(),
  oldObject: z.unknown().optional(),
  dryRun: z.boolean().optional(),
});

export type AdmissionRequest = z.output<typeof requestSchema>;

export function isKind({ kind }: AdmissionRequest, group: string, name: string): boolean {
  return kind.kind === name && kind.group === group;
}
