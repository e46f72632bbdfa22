import { exitCodeOf, placeOf, stepsOf, type Checked, type Run } from '../../commands/check/run.js';
import { warningsOf } from '../messages.js';
import { toJson } from '../terminal.js';
import { reasonOf } from './alerts.js';
import { diffOf } from './diff.js';

export function formatJson(run: Run): string {
  return toJson({
    exitCode: exitCodeOf(run),
    basis: run.basis,
    summary: run.summary,
    results: run.results.map(describe),
  });
}

/** `message` and `warnings` are word for word what the webhook answers. */
function describe(checked: Checked): object {
  const { place, identity, status, operation, verdict } = checked;
  return {
    ...place,
    ...identity,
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
        edits: checked.inManifest?.get(finding)?.edits,
      };
    }),
    patch: verdict.patch,
    diff: verdict.change && diffOf(verdict),
  };
}
