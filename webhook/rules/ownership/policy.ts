import type { Pod } from '../../kube/index.js';
import { NAMESPACES } from '../../view/index.js';
import type { Context } from '../kit.js';
import { RECORD, recorded, SECURITY_FIELD } from './declarations.js';
import type { Finding, Mutation, Settings, Subject } from './declarations.js';
import { mayHaveOtherWriters, needsFullWalk } from './other-writers.js';
import { describeHuge, hugeWalkedVolumes, isSmallAndNew } from './walked.js';

export const OVERRIDE_LABEL = 'stowage.dev/override-always';
const DEFAULT_LABEL = 'storage.openshift.io/fsgroup-change-policy';

export function onRootMismatch(subject: Subject): Mutation | undefined {
  const { pod } = subject;
  const policy = policyOf(subject);
  if (policy !== undefined && !(policy === 'Always' && overridesAlways(subject))) return undefined;
  const huge = hugeWalkedVolumes(subject);
  if (huge.length === 0 || needsFullWalk(subject)) return undefined;

  const text = `set fsGroupChangePolicy to OnRootMismatch, so that ${describeHuge(huge, subject)} is not chowned at every start.`;
  const remedy =
    "Files below a correct root are no longer repaired, on any volume of this pod. For one full walk, run chmod g-s on the volume's root and recreate the pod.";
  return recorded('ownership/on-root-mismatch', withOnRootMismatch(pod), text, remedy);
}

/** Keeps the override when the manifest that says Always is applied again. */
export function reapplyOverride(pod: Pod, stored: Pod, context: Context<Settings>): Pod {
  const wasOverridden =
    pod.spec.securityContext?.fsGroupChangePolicy === 'Always' &&
    stored.spec.securityContext?.fsGroupChangePolicy === 'OnRootMismatch' &&
    RECORD.read(stored) !== undefined;
  return wasOverridden && overridesAlways(context) ? withOnRootMismatch(pod) : pod;
}

export function explicitAlways(subject: Subject): Finding | undefined {
  if (policyOf(subject) !== 'Always' || overridesAlways(subject)) return undefined;
  const huge = hugeWalkedVolumes(subject).filter((each) => !isSmallAndNew(each, subject));
  if (huge.length === 0) return undefined;
  const isSafeToEdit =
    subject.pod.spec.securityContext?.fsGroupChangePolicy === 'Always' &&
    !needsFullWalk(subject) &&
    !mayHaveOtherWriters(subject);
  const origin = defaultPolicy(subject) === 'Always' ? ", the namespace's default" : '';
  return {
    id: 'ownership/explicit-always',
    text: `fsGroupChangePolicy is Always${origin}, so every file of ${describeHuge(huge, subject)} is chowned at every start.`,
    remedy: `Set it to OnRootMismatch, or label the namespace ${OVERRIDE_LABEL}=true.`,
    field: SECURITY_FIELD,
    edits: isSafeToEdit ? [{ field: [...SECURITY_FIELD, 'fsGroupChangePolicy'], value: 'OnRootMismatch' }] : undefined,
  };
}

function withOnRootMismatch(pod: Pod): Pod {
  const securityContext = { ...pod.spec.securityContext, fsGroupChangePolicy: 'OnRootMismatch' };
  return { ...pod, spec: { ...pod.spec, securityContext } };
}

function policyOf(subject: Subject): string | undefined {
  return subject.pod.spec.securityContext?.fsGroupChangePolicy ?? defaultPolicy(subject);
}

/** OpenShift writes this into each pod before any webhook sees it, so only a template or a file lacks it. */
function defaultPolicy({ view, namespace }: Subject): string | undefined {
  const label = view.get(NAMESPACES, namespace)?.labels?.[DEFAULT_LABEL];
  return label === 'Always' || label === 'OnRootMismatch' ? label : undefined;
}

function overridesAlways({ config, view, namespace }: Context<Settings>): boolean {
  return config.ownership.overrideAlways || view.get(NAMESPACES, namespace)?.labels?.[OVERRIDE_LABEL] === 'true';
}
