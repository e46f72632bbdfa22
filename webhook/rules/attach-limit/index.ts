import { refusedBinding, type Found, type Rule, type Series } from '../kit.js';
import { checkAdvertisedLimits, sectionsOf } from './audit-sections.js';
import { auditSlots } from './audit.js';
import { heldByCap, WAITS_FOR_SLOTS } from './behind-caps.js';
import { checkNodeHasRoom, NODE_FULL_REMEDY } from './binding.js';
import { CONFIG, FINDINGS, RECORD, type Finding, type Settings, type Subject } from './declarations.js';
import { checkUncertainLimits } from './doubts.js';
import { exceeded } from './exceeded.js';
import { assessFit } from './fit.js';
import { avoidFullNodes, checkUncapped } from './full-nodes.js';
import { checkReplicas, checkRoom } from './headroom.js';
import { describeLimit, effectiveLimit, slotsOf } from './limits.js';
import { checkMissingClaims } from './missing-claims.js';
import { attachRefused } from './refused-attach.js';
import { findStaleExclusion } from './stale-exclusion.js';
import { asRequirement, checkUnsteered, recordedExclusions, steer } from './steer.js';

export const attachLimit: Rule<Settings> = {
  name: 'attach-limit',
  findings: FINDINGS,
  checks: [
    { pod: checkMissingClaims },
    { pod: checkFit },
    { workload: checkReplicas },
    {
      binding: checkNodeHasRoom,
      waitingPod: ({ pod }) => refusedBinding('attach-limit/node-full', pod, NODE_FULL_REMEDY),
    },
    { waitingPod: (subject) => (subject.pod.spec.nodeName ? attachRefused(subject) : heldByCap(subject)) },
    { node: checkAdvertisedLimits },
  ],
  podFact: WAITS_FOR_SLOTS,
  config: CONFIG,
  record: { entry: RECORD, addedAffinity: (pod) => ({ matchExpressions: recordedExclusions(pod).map(asRequirement) }) },
  mutate(subject) {
    const steered = steer(subject);
    return [steered, avoidFullNodes(steered ? { ...subject, pod: steered.pod } : subject)];
  },
  findEviction: findStaleExclusion,
  describeNode: (node, view, config) =>
    slotsOf(node, view.usage(node.name), config).map(({ driver, used, limit }) => {
      const known = effectiveLimit(limit);
      return `${driver}: ${used} in use, of ${known.max === undefined ? 'an unknown limit' : describeLimit(known)}`;
    }),
  audit(view, config) {
    const data = auditSlots(view, config);
    return { data, sections: sectionsOf(data) };
  },
  gauges: {
    help: {
      stowage_attach_slots_used: 'Attach slots in use, by node and driver.',
      stowage_attach_slots_limit: 'The attach limit, by node and driver, where it is known.',
      stowage_attach_slots_learned_limit: 'The limit learned from attach errors, by node and driver.',
    },
    of: (node, view, config) =>
      slotsOf(node, view.usage(node.name, { keep: false }), config).flatMap(({ driver, used, limit }) => {
        const values = { used, limit: effectiveLimit(limit).max, learned_limit: limit.learned };
        return Object.entries(values).flatMap(([name, value]): Series[] =>
          value === undefined ? [] : [[`stowage_attach_slots_${name}`, { driver }, value]],
        );
      }),
  },
};

function checkFit(subject: Subject): Found {
  const fit = assessFit(subject);
  if (!fit) return undefined;
  const room = (): Finding | undefined => checkRoom(subject, fit) ?? checkUncapped(subject, fit);
  return exceeded(subject, fit) ?? [checkUnsteered(subject, fit), ...checkUncertainLimits(subject, fit), room()];
}
