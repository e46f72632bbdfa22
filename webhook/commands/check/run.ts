import type { Operation } from 'fast-json-patch';
import { isWarning, type AppliedFinding, type Verdict } from '../../engine/index.js';
import { objectKey, type KubeObject } from '../../kube/index.js';
import { shorten, type Edit } from '../../rules/index.js';
import type { Replacement } from '../../sources/files/editable.js';
import { pointerTo, valueAt } from '../../sources/index.js';
import type { Basis, Identity, LineFinder, Place, UnknownField } from '../../sources/index.js';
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
export interface InManifest {
  line?: number;
  edits?: Operation[];
  /** Why `--fix` leaves the edits to the user, as a clause. */
  whyNotFixed?: string;
  /** The same edits as changes of the file's text, where they have been asked for. */
  replacements?: Replacement[];
}

/** A finding whose edits were written to its file. */
export interface Fixed extends Pick<Checked, 'place' | 'identity'> {
  id: string;
  edits: Operation[];
}

/** The result for one object, or for one broken file. */
export interface Checked {
  place: Place;
  identity?: Identity;
  status: Status;
  /** UPDATE where the cluster has an object of this name, and DELETE where only the base has it. */
  operation?: 'CREATE' | 'UPDATE' | 'DELETE';
  /** The cluster or the base has it. */
  wasApplied?: boolean;
  /** The folder that it was built from, or else which of its file's manifests it is. */
  origin?: { root?: string; index?: number };
  verdict: Verdict;
  inManifest?: ReadonlyMap<AppliedFinding, InManifest>;
  /** The findings that the base has too. */
  known?: ReadonlySet<AppliedFinding>;
  /** No finding rests on these. */
  unknown?: UnknownField[];
  hidesWorkloads?: boolean;
  /** What it is one of, for a file that was not read. */
  passedOver?: string;
  /** Why the engine never saw it. */
  reason?: string;
}

export interface Summary extends Record<Status, number> {
  /** Admitted or denied. */
  judged: number;
  /** Of the admitted objects. */
  patched: number;
  warned: number;
  /** Of the objects that were not checked, those that stand for workloads. */
  'not-seen': number;
  /** Findings, not objects. */
  known: number;
}

export interface Run {
  results: Checked[];
  summary: Summary;
  /** Warnings fail the check. */
  isStrict: boolean;
  basis?: Basis;
  hasCluster: boolean;
  hasBase: boolean;
  /** Only with `--fix`. */
  fixed?: Fixed[];
}

/** Room for the longest namespace and name that Kubernetes takes. */
const MAX_TITLE_LENGTH = 400;

export function runOf(results: Checked[], facts: Omit<Run, 'results' | 'summary'>): Run {
  const having = (status: Status): number => results.filter((each) => each.status === status).length;
  const [admitted, denied, warned] = [having('admitted'), having('denied'), results.filter(isWarned).length];
  const patched = results.filter(({ status, verdict }) => status === 'admitted' && verdict.change).length;
  const unjudged = { error: having('error'), used: having('used'), 'not-checked': having('not-checked') };
  const notSeen = results.filter(({ hidesWorkloads }) => hidesWorkloads).length;
  const known = results.reduce((sum, each) => sum + (each.known?.size ?? 0), 0);
  const summary = {
    judged: admitted + denied,
    admitted,
    patched,
    warned,
    denied,
    ...unjudged,
    'not-seen': notSeen,
    known,
  };
  return { results, summary, ...facts };
}

export function isWarned({ status, verdict }: Checked): boolean {
  return status === 'admitted' && verdict.findings.some(isWarning);
}

/** Whether the object has a new denial or, under `--strict`, a new warning. */
export function fails({ status, verdict, known }: Checked, isStrict: boolean): boolean {
  const isJudged = status === 'admitted' || status === 'denied';
  return (
    isJudged &&
    verdict.findings.some((each) => !known?.has(each) && (each.effect === 'denied' || (isStrict && isWarning(each))))
  );
}

/** An incomplete check takes precedence over a denial, since it may have missed other denials. */
export function exitCodeOf({ summary, results, isStrict }: Run): 0 | 1 | 2 {
  if (summary.error > 0) return 2;
  return results.some((each) => fails(each, isStrict)) ? 1 : 0;
}

/** The field at fault, or else the object. */
export function placeOf({ place, inManifest }: Checked, finding: AppliedFinding): Place {
  return { file: place.file, line: inManifest?.get(finding)?.line ?? place.line };
}

/** Such as `Deployment shop/web`. Empty for a broken file. */
export function titleOf({ identity }: Pick<Checked, 'identity'>): string {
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
    const isSafe = finding.edits?.every((edit) => isSafeEdit(edit, manifest));
    const edits = isSafe ? finding.edits?.map((edit) => toOperation(edit, manifest)) : undefined;
    found.set(finding, { line: lineOf?.(finding.field), edits });
  }
  return found;
}

/** An annotation may name the volume that would be removed, as Velero's list of the volumes to back up does. */
function isSafeEdit({ field, value }: Edit, manifest: KubeObject): boolean {
  // An operator's resource may lack the list that its pods have.
  if (!valueAt(manifest, field.slice(0, field.findLastIndex((part) => typeof part === 'number') + 1))) return false;
  if (value !== undefined) return true;
  const name = String(valueAt(manifest, [...field, 'name']));
  const annotations = field.flatMap(
    (_, depth) => valueAt(manifest, [...field.slice(0, depth), 'metadata', 'annotations']) ?? [],
  );
  return !JSON.stringify(annotations)
    .split(/[^\w.-]+/)
    .includes(name);
}

/** A JSON Patch cannot add a field under a map that is missing, so it adds that map. */
function toOperation({ field, value }: Edit, manifest: KubeObject): Operation {
  const [parent, path] = [field.slice(0, -1), field.map(String).reduce(pointerTo, '')];
  if (value === undefined) return { op: 'remove', path };
  if (valueAt(manifest, parent)) return { op: 'add', path, value };
  return toOperation({ field: parent, value: { [String(field.at(-1))]: value } }, manifest);
}
