import type { RuleName } from '../finding-ids.js';
import { attachLimit } from './attach-limit/index.js';
import { localVolume } from './local-volume/index.js';
import { ownership } from './ownership/index.js';
import type { Rule } from './rule.js';

export const RULES: Readonly<Record<RuleName, Rule>> = {
  'local-volume': localVolume,
  'attach-limit': attachLimit,
  ownership,
};
