import { FINDINGS } from '../../finding-ids.js';
import { NODE_GONE_REMEDY } from '../../rules/local-volume/validate.js';
import { count, named, someOf } from '../../rules/wording.js';
import type { Paint, Style } from '../output.js';
import type { Audit } from './audit.js';
import { firstOf, groupBy, indented, lineEach, section, table, withRemedy, type Group, type Line } from './layout.js';
import { POD_OUTCOMES, type PodFinding, type PodOutcome } from './pods.js';
import { describeLimits, describeMismatches, describeSlots } from './slots-text.js';
import type { Leftover, StrandedVolume } from './volumes.js';

const MAX_WORKLOADS = 5;
const POD_LABELS: Record<PodOutcome, [string, Style]> = {
  denied: ['would be denied', 'red'],
  'never-runs': ['would be admitted with a warning, and never run', 'yellow'],
  patched: ['would be patched', 'green'],
  'not-checked': ['could not be checked', 'yellow'],
};

export function formatAudit(audit: Audit, paint: Paint): string[] {
  const lines = [
    `${count(audit.nodeCount, 'node')}, ${count(audit.podsWithVolumes, 'pod')} with volumes.`,
    ...section('Attach slots, fullest first', describeSlots(audit.slots)),
    ...section('Where the limits come from', describeLimits(audit.slots)),
    ...section('Nodes that advertise the wrong limit', describeMismatches(audit.mismatches)),
    ...section('Leftover VolumeAttachments', describeLeftovers(audit.leftoverAttachments)),
    ...section('Nodes that do their own attach and detach', describeSelfAttaching(audit.selfAttachingNodes)),
    ...section('Local volumes whose node is gone', describeStranded(audit.strandedVolumes)),
    ...section('Existing pods, if they were created again', describePods(audit.pods)),
  ];
  return lines.map((line) => (typeof line === 'string' ? paint(line) : paint(line.text, line.style)));
}

function describeLeftovers(leftovers: Leftover[]): Line[] {
  const describe = (onNode: Group<Leftover>): string => {
    const [[{ node, isNodeGone }], names] = [onNode, onNode.map(({ name }) => name)];
    return `${node}${isNodeGone ? ' (gone)' : ''}: ${someOf(names, 1)}`;
  };
  const byNode = groupBy(leftovers, ({ node }) => node);
  return withRemedy(
    lineEach(byNode, describe),
    "No pod there uses these. A detach may be under way; if one stays, see its status.detachError and the driver's log.",
  );
}

function describeSelfAttaching(nodes: string[]): Line[] {
  if (nodes.length === 0) return [];
  return withRemedy(
    [`No volumes.kubernetes.io/controller-managed-attach-detach on ${named('node', nodes, 3)}.`],
    "If one is lost, no controller moves its volumes. Set enableControllerAttachDetach: true in the kubelet's config.",
  );
}

function describeStranded(volumes: StrandedVolume[]): Line[] {
  const rowOf = ({ name, nodes, claim = '-' }: StrandedVolume): string[] => [name, someOf(nodes) || '?', claim];
  return withRemedy(
    firstOf(volumes, (shown) => table(['VOLUME', 'NODE', 'CLAIM'], shown.map(rowOf))),
    NODE_GONE_REMEDY,
  );
}

function describePods(findings: PodFinding[]): Line[] {
  const urgency = ([{ outcome }]: Group<PodFinding>): number => POD_OUTCOMES.indexOf(outcome);
  const groups = groupBy(findings, ({ outcome, id }) => [outcome, id]).sort((a, b) => urgency(a) - urgency(b));
  return groups.flatMap((group): Line[] => {
    const [{ outcome, id, remedy }] = group;
    const [label, style] = POD_LABELS[outcome];
    const workloads = groupBy(group, ({ workload, pod }) => workload ?? pod);
    const examples = withRemedy(lineEach(workloads, describeWorkload, MAX_WORKLOADS), remedy);
    return [{ text: `${count(group.length, 'pod')} ${label}: ${FINDINGS[id]} [${id}]`, style }, ...indented(examples)];
  });
}

/** Its first pod speaks for all. */
function describeWorkload(findings: Group<PodFinding>): string {
  const [{ pod, workload, text }] = findings;
  if (workload === undefined) return `Pod ${pod}: ${text}`;
  const [namespace = '', kind = '', name = ''] = workload.split('/');
  return `${kind} ${namespace}/${name}, ${count(findings.length, 'pod')}: ${text}`;
}
