import type { IncomingMessage } from 'node:http';
import { applyMode } from '../engine/index.js';
import { UNKNOWN_CALLER } from '../rules/index.js';
import { toAdmissionReview } from './review.js';

/** The API server writes the request's UID first, within about 100 bytes. */
const HEAD_BYTES = 512;
const UID = /"uid"\s*:\s*"([\w-]{1,64})"/;

/**
 * Admits the object unchecked, in case the caller is the API server after all. That needs only the UID, so the body is
 * dropped as it arrives: it is not parsed, and takes no room from real reviews.
 */
export async function answerToUnknownCaller(req: IncomingMessage): Promise<object> {
  let head = '';
  for await (const chunk of req as AsyncIterable<Buffer>) head += chunk.toString('latin1', 0, HEAD_BYTES - head.length);
  const findings = [applyMode(UNKNOWN_CALLER, 'warn', { kind: '', name: '' })];
  return toAdmissionReview(UID.exec(head)?.[1] ?? '', { findings });
}
