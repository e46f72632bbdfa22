import type { Operation } from 'fast-json-patch';
import { isWarning, type AppliedFinding, type Verdict } from '../../engine/index.js';
import { objectKey, type KubeObject } from '../../kube/index.js';
import { shorten, type Edit } from '../../rules/index.js';
import { pointerTo, type Basis, type Identity, type LineFinder, type Place } from '../../sources/index.js';
import { printed, type PrintedStep } from '../explain/account.js';

export type Status =
  | 'admitted'
  | 'denied'
  /** Stowage should have judged it, and could not. */
  | 'error'
  /** It was applied to the cluster view, for judging the others. */
  | 'used'
  /** Stowage has no rule for it. */
  | 'not-checked';

/** The line of a finding's field, where the file has it, and its edits as a JSON Patch on the manifest. */
interface InManifest {
  line?: number;
  edits?: Operation[];
}

/** The result for one object, or for one broken file. */
export interface Checked {
  place: Place;
  identity?: Identity;
  status: Status;
  /** UPDATE where the cluster has an object of this name. */
  operation?: 'CREATE' | 'UPDATE';
  verdict: Verdict;
  inManifest?: ReadonlyMap<AppliedFinding, InManifest>;
  /** Only for a claim, which is judged after the pods. */
  manifest?: { object: KubeObject; lineOf?: LineFinder };
  /** Why the engine never saw it. */
  reason?: string;
}

export interface Summary extends Record<Status, number> {
  /** Admitted or denied. */
  judged: number;
  /** Of the admitted objects. */
  patched: number;
  warned: number;
}

export interface Run {
  results: Checked[];
  summary: Summary;
  /** Warnings fail the check. */
  isStrict: boolean;
  basis?: Basis;
}

/** Room for the longest namespace and name that Kubernetes takes. */
const MAX_TITLE_LENGTH = 400;

export function runOf(results: Checked[], isStrict: boolean, basis?: Basis): Run {
  const having = (status: Status): number => results.filter((each) => each.status === status).length;
  const [admitted, denied, warned] = [having('admitted'), having('denied'), results.filter(isWarned).length];
  const patched = results.filter(({ status, verdict }) => status === 'admitted' && verdict.change).length;
  const unjudged = { error: having('error'), used: having('used'), 'not-checked': having('not-checked') };
  const summary = { judged: admitted + denied, admitted, patched, warned, denied, ...unjudged };
  return { results, summary, isStrict, basis };
}

export function isWarned({ status, verdict }: Checked): boolean {
  return status === 'admitted' && verdict.findings.some(isWarning);
}

/** An incomplete check takes precedence over a denial, since it may have missed other denials. */
export function exitCodeOf({ summary, isStrict }: Run): 0 | 1 | 2 {
  if (summary.error > 0) return 2;
  return summary.denied > 0 || (isStrict && summary.warned > 0) ? 1 : 0;
}

/** The field at fault, or else the object. */
export function placeOf({ place, inManifest }: Checked, finding: AppliedFinding): Place {
  return { file: place.file, line: inManifest?.get(finding)?.line ?? place.line };
}

/** Such as `Deployment shop/web`. Empty for a broken file. */
export function titleOf({ identity }: Checked): string {
  return identity ? shorten(`${identity.kind} ${objectKey(identity)}`.trimEnd(), MAX_TITLE_LENGTH) : '';
}

/** Only where they have commands, and so say more than the remedy. */
export function stepsOf({ steps }: AppliedFinding): PrintedStep[] | undefined {
  return steps.some(({ command }) => command) ? printed(steps) : undefined;
}

export function severityOf(finding: AppliedFinding): 'error' | 'warning' | 'note' {
  if (finding.effect === 'denied' || finding.effect === 'unchecked') return 'error';
  return isWarning(finding) ? 'warning' : 'note';
}

export function findInManifest(verdict: Verdict, manifest: KubeObject, lineOf?: LineFinder): Checked['inManifest'] {
  const found = new Map<AppliedFinding, InManifest>();
  for (const finding of verdict.findings.filter(({ object, field }) => object.kind === manifest.kind && field.length)) {
    const edits = finding.edits?.map((edit) => toOperation(edit, manifest));
    found.set(finding, { line: lineOf?.(finding.field), edits });
  }
  return found;
}

/** A JSON Patch cannot add a field under a map that is missing, so it adds that map. */
function toOperation({ field, value }: Edit, manifest: KubeObject): Operation {
  const parent = field.slice(0, -1);
  const found = parent.reduce<unknown>((inner, key) => inner && Reflect.get(inner, key), manifest);
  if (!found) return toOperation({ field: parent, value: { [String(field.at(-1))]: value } }, manifest);
  return { op: 'add', path: field.map(String).reduce(pointerTo, ''), value };
}
