import type { PoolSettings } from '../../placement/index.js';
import { toPodRecord } from '../../view/index.js';
import { refusedBinding, type Rule } from '../kit.js';
import { auditStranded, checkStranded } from './audit.js';
import { CONFIG, FINDINGS, RECORD, type Settings } from './declarations.js';
import { mutate } from './pin.js';
import { findStalePin } from './stale-pin.js';
import { checkBindingNode, checkLocalVolumes, neverProvisioned, unreadableAnnotation } from './validate.js';
import { untiedHostPath } from './validate.js';

export const localVolume: Rule<Settings & PoolSettings> = {
  name: 'local-volume',
  findings: FINDINGS,
  checks: [
    { pod: checkLocalVolumes },
    { pod: neverProvisioned },
    { pod: unreadableAnnotation },
    { pod: untiedHostPath },
    { binding: checkBindingNode, waitingPod: ({ pod }) => refusedBinding('local-volume/wrong-node', pod) },
    { waitingPod: ({ pod, view, config }) => findStalePin(toPodRecord(pod), view, config)?.notEvicted },
    { volume: checkStranded },
  ],
  config: CONFIG,
  record: { entry: RECORD, addedAffinity: (pod) => RECORD.read(pod)?.added },
  mutate,
  findEviction: findStalePin,
  audit: auditStranded,
};
