import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const repository = fileURLToPath(new URL('../..', import.meta.url));

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  input?: string;
}

/** Runs a program from the repository's root. A failure is an outcome like any other. */
export async function run([program, ...args]: string[], { input }: RunOptions = {}): Promise<Outcome> {
  const child = spawn(program, args, { cwd: repository });
  // A program may exit without reading its input; its exit code says what happened.
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code: code ?? -1, stdout, stderr };
}

/** The output of a command that has to succeed. */
export async function outputOf(command: Promise<Outcome>): Promise<string> {
  const { code, stdout, stderr } = await command;
  if (code !== 0) throw new Error(`exit code ${code}: ${`${stdout.slice(-2000)}\n${stderr.slice(-4000)}`.trim()}`);
  return stdout;
}
