// From a field of a workload's pod to the field of the workload.
import { formatPath, type ObjectReference, type Path, type Pod } from '../kube/index.js';
import { getOwn } from '../util.js';
import type { Workload } from '../workloads/index.js';
import { withRemedy, type AppliedFinding } from './verdict.js';

export function moveIntoWorkload(finding: AppliedFinding, pod: Pod, workload: Workload): void {
  const move = (field: Path): Path => pathInWorkload(field, pod, workload);
  finding.field = move(finding.field);
  finding.edits = workload.isGuess ? undefined : finding.edits?.map((edit) => ({ ...edit, field: move(edit.field) }));
  if (workload.isGuess) finding.certainty = 'likely';
}

function pathInWorkload(path: Path, pod: Pod, { fields, borrowsTemplate }: Workload): Path {
  const [root, ...rest] = path;
  if (root === 'replicas' || root === 'strategy') return [...(fields[root] ?? fields.podSpec), ...rest];
  if (borrowsTemplate) return fields.podSpec;
  if (root === 'metadata') return fields.podMetadata?.concat(rest) ?? [];
  if (rest[0] === 'volumes')
    return fields.byVolume.get(pod.spec.volumes?.[Number(rest[1])]?.name ?? '') ?? fields.volumes;
  for (const [index, part] of path.entries()) {
    const moved = getOwn(fields.moved, String(part));
    if (moved) return [...moved, ...path.slice(index + 1)];
  }
  return [...fields.podSpec, ...rest];
}

/** The user of an operator never sees its pod, so the remedy names the field of the custom resource. */
export function withFieldInRemedy(finding: AppliedFinding, resource: ObjectReference): AppliedFinding {
  if (finding.object !== resource || finding.field.length === 0 || finding.severity === 'patch') return finding;
  return withRemedy(
    finding,
    `${finding.remedy ?? ''} The field to change is ${formatPath(finding.field)}.`.trimStart(),
  );
}
