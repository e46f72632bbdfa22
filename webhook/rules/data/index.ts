import type { Rule } from '../kit.js';
import { ERASE } from './erase.js';
import { LEFT_BEHIND } from './left-behind.js';
import { NOT_MOUNTED } from './not-mounted.js';

/** Changes that Kubernetes takes without a word, and that erase data or leave it behind. */
export const data: Rule = { name: 'data', checks: [ERASE, LEFT_BEHIND, NOT_MOUNTED] };
