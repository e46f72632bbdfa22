import type { Rule } from '../rule.js';
import { mutate } from './pin.js';
import { validate } from './validate.js';

export const localVolume: Rule = { mutate, validate };
