import { groupOf, KINDS } from '../../cluster/kinds.js';
import { WORKLOAD_KINDS } from '../../engine/workload-kinds.js';
import { quote } from '../../rules/wording.js';

const KNOWN_TYPES = new Map(
  [...Object.entries(KINDS), ...WORKLOAD_KINDS, ['List', { group: '' }] as const].map(([kind, { group }]) => [
    kind.toLowerCase(),
    { kind, group },
  ]),
);

/** A mistyped Deployment must not pass for a kind that Stowage has no rule for. */
export function findMisspelling(apiVersion: string, kind: string): string | undefined {
  const letters = kind.normalize('NFKC').replace(/[^a-z]/gi, '');
  const known = KNOWN_TYPES.get(letters.toLowerCase());
  const group = groupOf(apiVersion);
  // Only a group with a dot can hold a custom resource of the same name.
  if (!known || (group === known.group ? kind === known.kind : group.includes('.'))) return undefined;
  const meant = `${known.kind} in ${known.group && `${known.group}/`}v1`;
  return `Kubernetes has no kind ${quote(kind)} in ${quote(apiVersion)}. Did you mean ${meant}?`;
}
