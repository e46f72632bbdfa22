import type { PoolSettings } from '../../placement/index.js';
import type { Rule } from '../kit.js';
import { checkAntiAffinity } from './anti-affinity.js';
import { findConflict } from './conflict.js';
import { FINDINGS } from './declarations.js';
import { checkDiskType } from './disk-type.js';
import { checkDriver, checkRemovedPlugins, driverMissingOnItsNode } from './driver.js';
import { checkOpenNodes, checkReach } from './reach.js';
import { checkUnstatedZone } from './unstated-zone.js';

export const topology: Rule<PoolSettings> = {
  name: 'topology',
  findings: FINDINGS,
  checks: [
    { pod: findConflict },
    { pod: checkDriver, waitingPod: driverMissingOnItsNode },
    { pod: checkReach },
    { pod: checkOpenNodes },
    { pod: checkDiskType },
    { pod: checkUnstatedZone },
    { pod: checkRemovedPlugins },
    { workload: checkAntiAffinity },
  ],
};
