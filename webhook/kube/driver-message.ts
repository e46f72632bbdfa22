import * as z from 'zod';
import { withoutMiddle } from '../util.js';

const MAX_LENGTH = 4096;
const NAME = String.raw`(?:pass|password|passwd|secret|token|key|sig|signature)`;
const VALUE = String.raw`[^\s,&"'\]]+`;

/** A failed mount quotes its options, a command its arguments, and an HTTP client its URL or its request. */
const CREDENTIAL = new RegExp(
  [
    String.raw`(?<=${NAME}(?:=|:|\\?": ?\\?"))${VALUE}`,
    String.raw`(?<=--[\w-]{0,40}${NAME} |password(?::| -v) |Authorization: \w{1,10} )${VALUE}`,
    String.raw`(?<=user(?:name)?=[^\s,%]{1,100}%)${VALUE}`,
    String.raw`(?<=://[^\s/:@]{0,100}:)[^\s/@]+(?=@)`,
  ].join('|'),
  'gi',
);

/** An error from a driver or a controller, without credentials. A very long one loses its middle: the reason is at the end. */
export const driverMessage = z
  .string()
  .transform((message) => withoutMiddle(message, MAX_LENGTH).replace(CREDENTIAL, '***'))
  .optional();
