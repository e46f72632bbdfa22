import { z } from 'zod';
import { requestSchema } from '../engine/request.js';
import { denialOf, warningsOf, type Verdict } from '../engine/verdict.js';

const API_VERSION = 'admission.k8s.io/v1';

export const reviewSchema = z.object({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal('AdmissionReview'),
  request: requestSchema.extend({ uid: z.string().min(1).max(256) }),
});

export type ReviewRequest = z.output<typeof reviewSchema>['request'];

export function toAdmissionReview(uid: string, verdict: Verdict): object {
  const { patch, reports } = verdict;
  const [denial, warnings] = [denialOf(verdict), warningsOf(verdict)];
  const hasPatch = patch !== undefined && patch.length > 0;
  const response = {
    uid,
    allowed: denial === undefined,
    // With the reason Invalid, kubectl would print the causes in place of the message.
    status: denial === undefined ? undefined : { status: 'Failure', code: 403, reason: 'Forbidden', message: denial },
    warnings: warnings.length > 0 ? warnings : undefined,
    patchType: hasPatch ? 'JSONPatch' : undefined,
    patch: hasPatch ? Buffer.from(JSON.stringify(patch)).toString('base64') : undefined,
    // One key per finding, since the API server drops a key whose value changes when it calls again.
    auditAnnotations:
      reports.length > 0
        ? Object.fromEntries(reports.map(({ id, effect }) => [id.replace('/', '.'), effect]))
        : undefined,
  };
  return { apiVersion: API_VERSION, kind: 'AdmissionReview', response };
}
