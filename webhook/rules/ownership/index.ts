import { CLAIMS, NAMESPACES } from '../../view/index.js';
import { annotationField, clip, inClaims, inNamespaceLabel, inObject, quote } from '../kit.js';
import type { Location, Rule } from '../kit.js';
import { mutateAsync, whyNotAsync } from './async.js';
import { CONFIG, FINDINGS, OWNERSHIP, RECORD } from './declarations.js';
import type { Finding, Mutation, Settings, Subject } from './declarations.js';
import { initWalk } from './init-walk.js';
import { checkNewDisks } from './new-disks.js';
import { cannotWrite } from './not-writable.js';
import { otherGroup } from './other-writers.js';
import { explicitAlways, onRootMismatch, OVERRIDE_LABEL, reapplyOverride } from './policy.js';
import { checkSharedLabel, refusedLabel, relabelledByAnother } from './selinux-conflict.js';
import { relabelling } from './selinux.js';
import { reapplySidecar, withoutSidecar } from './sidecar.js';
import { slowDespitePolicy, walkInProgress } from './slow-starts.js';
import { SlowWalks } from './slow-walks.js';
import { HUGE } from './walked.js';
import { WriteHistories } from './write-history.js';
import { WRITER } from './writer.js';

export const ownership: Rule<Settings> = {
  name: 'ownership',
  findings: FINDINGS,
  checks: [
    { pod: (subject) => (requestedOwnership(subject) === 'async' ? whyNotAsync(subject) : slowDespitePolicy(subject)) },
    { pod: explicitAlways },
    { pod: (subject) => otherGroup({ ...subject, pod: withoutSidecar(subject.pod) }) },
    { pod: initWalk },
    { pod: relabelling },
    { pod: findBadAnnotations },
    { waitingPod: walkInProgress },
    { pod: checkSharedLabel, waitingPod: refusedLabel, storedPod: relabelledByAnother },
    { pod: checkNewDisks, storedPod: cannotWrite },
  ],
  config: CONFIG,
  podFact: WRITER,
  memories: [WriteHistories, SlowWalks],
  record: { entry: RECORD },
  mutate,
  reapply: (pod, stored, context) => reapplySidecar(reapplyOverride(pod, stored, context), stored),
};

function mutate(subject: Subject): Mutation | undefined {
  return requestedOwnership(subject) === 'async' ? mutateAsync(subject) : onRootMismatch(subject);
}

function requestedOwnership({ pod }: Subject): string | undefined {
  return pod.metadata?.annotations?.[OWNERSHIP];
}

function findBadAnnotations(subject: Subject): Finding[] {
  const findings: Finding[] = [];
  const add = (where: Location, text: string, remedy: string): unknown =>
    findings.push({ id: 'ownership/bad-annotation', about: where.object?.kind, text, remedy, ...where });
  const isBad = (value = 'true'): boolean => value !== 'true' && value !== 'false';

  const requested = requestedOwnership(subject) ?? 'async';
  if (requested !== 'async') {
    const text = `${OWNERSHIP} is ${quote(requested)}, and is ignored.`;
    add({ field: annotationField(OWNERSHIP) }, text, 'Use "async", or remove it.');
  }
  const claim = subject.volumes.find((each) => isBad(each.claim?.annotations?.[HUGE]))?.claim;
  if (claim) {
    const text = `${HUGE} on claim ${clip(claim.name)} is ${quote(claim.annotations?.[HUGE] ?? '')}, so its size decides.`;
    // A claim that does not exist yet has the annotation from its template.
    const isStored = subject.view.get(CLAIMS, claim.name, claim.namespace) === claim;
    add(
      isStored ? inObject(CLAIMS, claim, annotationField(HUGE)) : inClaims(subject, [claim.name]),
      text,
      'Use "true" or "false".',
    );
  }
  const label = subject.view.get(NAMESPACES, subject.namespace)?.labels?.[OVERRIDE_LABEL] ?? 'true';
  if (isBad(label)) {
    const text = `the namespace's label ${OVERRIDE_LABEL} is ${quote(label)}, and is ignored.`;
    add(inNamespaceLabel(subject, OVERRIDE_LABEL), text, 'Use "true", or remove it.');
  }
  return findings;
}
