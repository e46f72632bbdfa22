// Runs kustomize, kubectl or helm from PATH.
import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { step } from '../../progress.js';

const TIMEOUT_S = 120;
const MAX_OUTPUT_MIB = 64;

const inTurn = pLimit(availableParallelism());

export class ToolError extends Error {}

/** Resolves to its output, or to undefined if PATH has no such program. Rejects with a ToolError. */
export async function runTool(program: string, args: readonly string[]): Promise<string | undefined> {
  // A remote base must not make git wait for a password.
  const env = { ...process.env, GIT_TERMINAL_PROMPT: '0' };
  const options = { env, timeout: TIMEOUT_S * 1000, maxBuffer: MAX_OUTPUT_MIB * 2 ** 20 };
  try {
    const { stdout } = await inTurn(() => {
      step('Building kustomizations and charts');
      return promisify(execFile)(program, args, options);
    });
    return stdout;
  } catch (cause) {
    const {
      code,
      killed,
      stderr = '',
      message,
    } = cause as Error & { code?: unknown; killed?: boolean; stderr?: string };
    if (code === 'ENOENT') return undefined;
    if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
      throw new ToolError(`it printed more than the limit of ${MAX_OUTPUT_MIB} MiB`, { cause });
    if (killed) throw new ToolError(`it did not finish in ${TIMEOUT_S} s`, { cause });
    // Deprecation notices come first.
    const start = stderr.search(/^error: /im);
    throw new ToolError(
      stderr
        .slice(Math.max(start, 0))
        .replace(/^error: /i, '')
        .trim() || message,
      { cause },
    );
  }
}
