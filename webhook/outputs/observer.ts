import type { Logger } from 'pino';
import { BINDINGS, EVICTIONS, isDryRun, scaledKind, type AdmissionRequest, type Observer } from '../engine/index.js';
import { apiVersionOf, isSameType, tryShape, type ObjectReference } from '../kube/index.js';
import { shorten } from '../rules/index.js';
import { PODS } from '../view/index.js';
import { owned, ownerOf } from '../workloads/index.js';
import type { EventRecorder } from './events.js';
import { formatFinding } from './messages.js';
import type { Metrics } from './metrics.js';

const MAX_NAME_LENGTH = 253;

/** Runs after each answer: updates the metrics and, for a review with findings, logs one line and records Events. */
export function createObserver(log: Logger, metrics: Metrics, events?: EventRecorder): Observer {
  return (review) => {
    metrics.observe(review);
    const { endpoint, request, verdict } = review;
    if (verdict.findings.length === 0) return;

    const identity = identify(request);
    log.info(
      {
        hook: endpoint,
        uid: request.uid,
        operation: request.operation,
        kind: request.kind.kind,
        namespace: shorten(request.namespace ?? '', MAX_NAME_LENGTH),
        name: shorten(identity?.object.name ?? '', MAX_NAME_LENGTH),
        dryRun: isDryRun(request),
        findings: verdict.findings.map((each) => ({ id: each.id, result: each.effect, message: formatFinding(each) })),
      },
      'review',
    );
    if (!identity || isDryRun(request)) return;
    const subject = identity.controller ?? identity.object;
    for (const finding of verdict.findings) events?.record(subject, finding);
  };
}

/** The reviewed object, and the controller that it belongs to, if any. Undefined if it cannot be read. */
function identify(request: AdmissionRequest): { object: ObjectReference; controller?: ObjectReference } | undefined {
  const data = tryShape(owned, request.object ?? request.oldObject);
  if (!data) return undefined;
  const { name, generateName, uid } = data.metadata ?? {};
  const namespace = request.namespace || undefined;
  const isOfPod = [BINDINGS, EVICTIONS].some((each) => isSameType(request.kind, each));
  const type = isOfPod ? PODS : (scaledKind(request) ?? request.kind);
  const [apiVersion, { kind }] = [apiVersionOf(type, request.resource?.version), type];
  return {
    object: { apiVersion, kind, name: name || request.name || generateName || '', namespace, uid },
    controller: ownerOf(data, namespace),
  };
}
