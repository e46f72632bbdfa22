import { warningsOf } from '../../../engine/verdict.js';
import { toJson } from '../../output.js';
import { exitCodeOf, messageOfResult, type Result, type Run } from '../result.js';
import { diffOf } from './diff.js';

export function formatJson(run: Run): string {
  return toJson({ exitCode: exitCodeOf(run), summary: run.summary, results: run.results.map(describe) });
}

/** `message` and `warnings` are word for word what the webhook answers. */
function describe(result: Result): object {
  const { place, identity, outcome, operation, verdict } = result;
  return {
    ...place,
    ...identity,
    operation,
    verdict: outcome,
    message: messageOfResult(result),
    warnings: [...new Set(warningsOf(verdict))],
    findings: verdict.reports,
    patch: verdict.patch,
    diff: verdict.change && diffOf(verdict),
  };
}
