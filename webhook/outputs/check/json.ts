import { exitCodeOf, placeOf, stepsOf, type Checked, type Run } from '../../commands/check/run.js';
import { formatPath } from '../../kube/index.js';
import { warningsOf } from '../messages.js';
import { toJson } from '../terminal.js';
import { reasonOf } from './alerts.js';
import { diffOf } from './diff.js';
import { lackingCluster } from './text.js';

export function formatJson(run: Run): string {
  return toJson({
    exitCode: exitCodeOf(run),
    basis: run.basis,
    summary: run.summary,
    notChecked: lackingCluster(run),
    fixed: run.fixed?.map(({ place, identity, ...rest }) => ({ ...place, ...identity, ...rest })),
    results: run.results.map(describe),
  });
}

/** `message` and `warnings` are word for word what the webhook answers. */
function describe(checked: Checked): object {
  const { place, identity, status, operation, verdict } = checked;
  return {
    ...place,
    ...identity,
    root: checked.origin?.root,
    operation,
    verdict: status,
    message: reasonOf(checked),
    warnings: [...new Set(warningsOf(verdict))],
    findings: verdict.findings.map((finding) => {
      const { id, text, remedy, effect } = finding;
      return {
        id,
        text,
        remedy,
        effect,
        steps: stepsOf(finding),
        line: placeOf(checked, finding).line,
        known: checked.known?.has(finding) || undefined,
        edits: checked.inManifest?.get(finding)?.edits,
        whyNotFixed: checked.inManifest?.get(finding)?.whyNotFixed,
      };
    }),
    unknownFields: checked.unknown?.length ? checked.unknown.map(({ path }) => formatPath(path)) : undefined,
    patch: verdict.patch,
    diff: verdict.change && diffOf(verdict),
  };
}
