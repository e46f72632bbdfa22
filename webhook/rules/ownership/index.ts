import type { Finding, Mutation, Rule, Subject } from '../rule.js';
import { clip, quote } from '../wording.js';
import { reapplySidecar, withoutSidecar } from './async-patch.js';
import { mutateAsync, whyNotAsync } from './async.js';
import { initWalk } from './init-walk.js';
import { otherGroup } from './other-writers.js';
import { explicitAlways, onRootMismatch, OVERRIDE_LABEL, reapplyOverride } from './policy.js';
import { relabelling } from './selinux.js';

export const ownership: Rule = {
  mutate,
  validate,
  reapply: (subject, stored) => reapplySidecar(reapplyOverride(subject, stored), stored),
};

function mutate(subject: Subject): Mutation | undefined {
  return requestedOwnership(subject) === 'async' ? mutateAsync(subject) : onRootMismatch(subject);
}

function validate(subject: Subject): Finding[] {
  return [
    checkRequest(subject),
    explicitAlways(subject),
    otherGroup({ ...subject, pod: withoutSidecar(subject.pod) }),
    initWalk(subject),
    relabelling(subject),
    badHugeAnnotation(subject),
    badOverrideLabel(subject),
  ].filter((finding) => !!finding);
}

function requestedOwnership({ pod }: Subject): string | undefined {
  return pod.metadata?.annotations?.['stowage.dev/ownership'];
}

function checkRequest(subject: Subject): Finding | undefined {
  const requested = requestedOwnership(subject);
  if (requested === undefined) return undefined;
  if (requested === 'async') return whyNotAsync(subject);
  return {
    id: 'ownership/bad-annotation',
    text: `stowage.dev/ownership is ${quote(requested)}, and is ignored.`,
    remedy: 'Use "async", or remove it.',
  };
}

function badHugeAnnotation({ volumes }: Subject): Finding | undefined {
  for (const { claim } of volumes) {
    if (claim?.hugeAnnotation === undefined || ['true', 'false'].includes(claim.hugeAnnotation)) continue;
    return {
      id: 'ownership/bad-annotation',
      text: `stowage.dev/huge on claim ${clip(claim.name)} is ${quote(claim.hugeAnnotation)}, so its size decides.`,
      remedy: 'Use "true" or "false".',
    };
  }
  return undefined;
}

function badOverrideLabel({ view, namespace }: Subject): Finding | undefined {
  const label = view.namespace(namespace)?.metadata.labels?.[OVERRIDE_LABEL];
  if (label === undefined || ['true', 'false'].includes(label)) return undefined;
  return {
    id: 'ownership/bad-annotation',
    text: `the namespace's label ${OVERRIDE_LABEL} is ${quote(label)}, and is ignored.`,
    remedy: 'Use "true", or remove it.',
  };
}
