import type { Rule } from '../rule.js';
import { describeStranded, findStrandedVolumes } from './audit.js';
import { CONFIG, FINDINGS, RECORD, type Settings } from './declarations.js';
import { mutate } from './pin.js';
import { findStalePin } from './stale-pin.js';
import { checkBoundToHome, validate } from './validate.js';

export const localVolume: Rule<Settings> = {
  name: 'local-volume',
  findings: FINDINGS,
  config: CONFIG,
  record: { entry: RECORD, addedAffinity: (pod) => RECORD.read(pod)?.added },
  mutate,
  validate,
  binding: checkBoundToHome,
  sweep: findStalePin,
  audit: { collect: findStrandedVolumes, describe: describeStranded },
};
