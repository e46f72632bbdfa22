import type { Rule, Series } from '../rule.js';
import { describeAudit } from './audit-text.js';
import { auditSlots } from './audit.js';
import { CAPS } from './cap.js';
import { CONFIG, FINDINGS, RECORD, type Settings } from './declarations.js';
import { findDoubts } from './doubts.js';
import { exceeded } from './exceeded.js';
import { assessFit } from './fit.js';
import { checkNodeHasRoom, checkReplicas, checkRoom } from './headroom.js';
import { slotsOf } from './limits.js';
import { checkMissingClaims } from './missing-claims.js';
import { asRequirement, checkUnsteered, recordedExclusions, steer } from './steer.js';

export const attachLimit: Rule<Settings> = {
  name: 'attach-limit',
  findings: FINDINGS,
  config: CONFIG,
  record: { entry: RECORD, addedAffinity: (pod) => ({ matchExpressions: recordedExclusions(pod).map(asRequirement) }) },
  mutate: steer,
  validate(subject) {
    const fit = assessFit(subject);
    const denial = fit && exceeded(subject, fit);
    if (denial) return [denial];
    const warnings = fit ? [checkUnsteered(subject, fit), ...findDoubts(subject, fit), checkRoom(subject, fit)] : [];
    return [checkMissingClaims(subject), ...warnings];
  },
  workload: checkReplicas,
  binding: checkNodeHasRoom,
  csiNode: CAPS,
  audit: { collect: auditSlots, describe: describeAudit },
  gauges: {
    help: {
      stowage_attach_slots_used: 'Volumes that hold an attach slot on the node.',
      stowage_attach_slots_limit: 'Volumes that the node takes, where that is known.',
    },
    of: (node, view, config) =>
      slotsOf(node, view.usage(node.name, { keep: false }), config).flatMap(
        ({ driver, used, limit: { max } }): Series[] => {
          const usedSeries: Series = ['stowage_attach_slots_used', { driver }, used];
          return max === undefined ? [usedSeries] : [usedSeries, ['stowage_attach_slots_limit', { driver }, max]];
        },
      ),
  },
};
