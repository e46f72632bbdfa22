import { z } from 'zod';
import { withoutMiddle } from '../util.js';

const MAX_LENGTH = 4096;
/** A failed mount quotes its options, and an HTTP client may quote its URL. */
const CREDENTIAL =
  /(?<=\b\w{0,30}(?:pass|password|passwd|secret|token|key|sig|signature)=)[^\s,&"']+|(?<=:\/\/[^\s/:@]{1,100}:)[^\s/@]+(?=@)/gi;

/** An error from a driver or a controller, without credentials. A very long one loses its middle: the reason is at the end. */
export const driverMessage = z
  .string()
  .transform((message) => withoutMiddle(message, MAX_LENGTH).replace(CREDENTIAL, '***'))
  .optional();
