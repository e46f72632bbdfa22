import { withPatched } from '../../cluster/patched.js';
import type { Finding, Mutation, Subject } from '../rule.js';
import { describeHuge, hugeWalkedVolumes } from './huge.js';

export function onRootMismatch(subject: Subject): Mutation | undefined {
  const { pod, config } = subject;
  const policy = pod.spec.securityContext?.fsGroupChangePolicy;
  if (policy !== undefined && !(policy === 'Always' && config.ownership.overrideAlways)) return undefined;
  const huge = hugeWalkedVolumes(subject);
  if (huge.length === 0) return undefined;

  const text = `set fsGroupChangePolicy to OnRootMismatch, so that ${describeHuge(huge)} is not chowned at every start.`;
  const remedy =
    'On all volumes of this pod, files below a correct root are no longer repaired: for one full walk, as after a restore, run chmod g-s on the root and recreate the pod.';
  const securityContext = { ...pod.spec.securityContext, fsGroupChangePolicy: 'OnRootMismatch' };
  const patched = { ...pod, spec: { ...pod.spec, securityContext } };
  return {
    id: 'ownership/on-root-mismatch',
    pod: withPatched(patched, { ownership: { note: `${text} ${remedy}` } }),
    text,
    remedy,
  };
}

export function explicitAlways(subject: Subject): Finding | undefined {
  const { pod, config } = subject;
  if (pod.spec.securityContext?.fsGroupChangePolicy !== 'Always' || config.ownership.overrideAlways) return undefined;
  const huge = hugeWalkedVolumes(subject);
  if (huge.length === 0) return undefined;
  return {
    id: 'ownership/explicit-always',
    text: `fsGroupChangePolicy is Always, so every file of ${describeHuge(huge)} is chowned at every start.`,
    remedy: "Set it to OnRootMismatch, or turn on Stowage's `overrideAlways`.",
  };
}
