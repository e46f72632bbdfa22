import type { PoolSettings } from '../../placement/index.js';
import type { Rule } from '../kit.js';
import { FINDINGS } from './declarations.js';
import { checkInUse, checkSharedByReplicas, FOLLOWS } from './exclusive.js';
import { checkListedTwice, checkSameHandle } from './listed-twice.js';

export const sharing: Rule<PoolSettings> = {
  name: 'sharing',
  findings: FINDINGS,
  checks: [
    { pod: checkInUse },
    { pod: checkListedTwice },
    { pod: checkSameHandle },
    { workload: checkSharedByReplicas },
  ],
  podFact: FOLLOWS,
};
