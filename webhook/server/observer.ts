import type { Logger } from 'pino';
import { formatReport } from '../engine/verdict.js';
import { clip } from '../rules/wording.js';
import type { AnsweredReview } from './app.js';
import { identify } from './event-target.js';
import type { EventRecorder } from './events.js';
import type { Metrics } from './metrics.js';

const MAX_NAME_LENGTH = 253;

/** What follows an answer: metrics always, and for a review with findings one log line and Events. */
export function createObserver(
  log: Logger,
  metrics: Metrics,
  events?: EventRecorder,
): (review: AnsweredReview) => void {
  return (review) => {
    metrics.observe(review);
    const { hook, request, verdict } = review;
    if (verdict.reports.length === 0) return;

    const identity = identify(request);
    log.info(
      {
        hook,
        uid: request.uid,
        operation: request.operation,
        kind: request.kind.kind,
        namespace: clip(request.namespace ?? '', MAX_NAME_LENGTH),
        name: clip(identity?.object.name ?? '', MAX_NAME_LENGTH),
        dryRun: request.dryRun ?? false,
        findings: verdict.reports.map((each) => ({ id: each.id, result: each.effect, message: formatReport(each) })),
      },
      'review',
    );
    if (!identity || request.dryRun) return;
    // A workload that an operator owns is still the object that users look at.
    const isMadeByWorkload = ['Pod', 'ReplicaSet', 'Job'].includes(request.kind.kind);
    const target = (isMadeByWorkload ? identity.controller : undefined) ?? identity.object;
    for (const report of verdict.reports) events?.record(target, report);
  };
}
