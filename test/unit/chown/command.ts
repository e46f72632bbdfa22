import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { GROUP, scratchFolder } from './tree.js';

const main = fileURLToPath(new URL('../../../dist/webhook/cli/main.js', import.meta.url));

/** Starts the built `stowage chown`. `launcher` is a command that runs it, such as one that drops privileges. */
export function startChown(args, { group = GROUP, launcher = [], env = {} } = {}) {
  const [program, ...rest] = [...launcher, process.execPath, main, 'chown', '--group', String(group), ...args];
  const child = spawn(program, rest, { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  return {
    child,
    says: (text) => expect.poll(() => output, { timeout: 30_000, interval: 10 }).toContain(text),
    ended: once(child, 'close').then(([code]) => ({ code, output })),
  };
}

export function chown(args, options) {
  return startChown(args, options).ended;
}

/**
 * Starts a walk that waits, with its root open, until `resume`: the moment at which an app starts.
 * It blocks because the file to which it writes its state is a FIFO.
 */
export async function startPaused(args, options) {
  const state = join(scratchFolder(), 'state');
  execFileSync('mkfifo', [`${state}.new`]);
  const walk = startChown(['--state', state, ...args], options);
  await walk.says('the root is usable');
  return { ...walk, resume: () => readFile(`${state}.new`, 'utf8') };
}

/** Options under which every change to an entry called `name` is refused. */
export function refusing(name) {
  const fault = fileURLToPath(new URL('refuse.cjs', import.meta.url));
  return { env: { NODE_OPTIONS: `--require ${JSON.stringify(fault)}`, REFUSED_NAME: name } };
}
