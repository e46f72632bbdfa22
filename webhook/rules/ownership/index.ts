import { NAMESPACES } from '../../view/index.js';
import type { Rule } from '../rule.js';
import { clip, quote } from '../wording.js';
import { mutateAsync, whyNotAsync } from './async.js';
import { CONFIG, FINDINGS, RECORD, type Finding, type Mutation, type Settings, type Subject } from './declarations.js';
import { initWalk } from './init-walk.js';
import { otherGroup } from './other-writers.js';
import { explicitAlways, onRootMismatch, OVERRIDE_LABEL, reapplyOverride } from './policy.js';
import { relabelling } from './selinux.js';
import { reapplySidecar, withoutSidecar } from './sidecar.js';
import { HUGE } from './walked.js';

export const ownership: Rule<Settings> = {
  name: 'ownership',
  findings: FINDINGS,
  config: CONFIG,
  record: { entry: RECORD },
  mutate,
  validate,
  reapply: (subject, stored) => reapplySidecar(reapplyOverride(subject, stored), stored),
};

function mutate(subject: Subject): Mutation | undefined {
  return requestedOwnership(subject) === 'async' ? mutateAsync(subject) : onRootMismatch(subject);
}

function validate(subject: Subject): (Finding | undefined)[] {
  return [
    checkRequest(subject),
    explicitAlways(subject),
    otherGroup({ ...subject, pod: withoutSidecar(subject.pod) }),
    initWalk(subject),
    relabelling(subject),
    badHugeAnnotation(subject),
    badOverrideLabel(subject),
  ];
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
    about: 'pod',
    text: `stowage.dev/ownership is ${quote(requested)}, and is ignored.`,
    remedy: 'Use "async", or remove it.',
  };
}

function badHugeAnnotation({ volumes }: Subject): Finding | undefined {
  for (const { claim } of volumes) {
    const value = claim?.annotations?.[HUGE];
    if (!claim || value === undefined || ['true', 'false'].includes(value)) continue;
    return {
      id: 'ownership/bad-annotation',
      about: 'claim',
      text: `${HUGE} on claim ${clip(claim.name)} is ${quote(value)}, so its size decides.`,
      remedy: 'Use "true" or "false".',
    };
  }
  return undefined;
}

function badOverrideLabel({ view, namespace }: Subject): Finding | undefined {
  const label = view.get(NAMESPACES, namespace)?.labels?.[OVERRIDE_LABEL];
  if (label === undefined || ['true', 'false'].includes(label)) return undefined;
  return {
    id: 'ownership/bad-annotation',
    about: 'namespace',
    text: `the namespace's label ${OVERRIDE_LABEL} is ${quote(label)}, and is ignored.`,
    remedy: 'Use "true", or remove it.',
  };
}
