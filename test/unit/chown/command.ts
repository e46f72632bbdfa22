import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { GROUP, ledger, scratchFolder } from './tree.js';

const main = fileURLToPath(new URL('../../../dist/webhook/cli/main.js', import.meta.url));
const preloads = [...(ledger ? ['groups.cjs'] : []), 'faults.cjs']
  .map((name) => `--require ${JSON.stringify(fileURLToPath(new URL(name, import.meta.url)))}`)
  .join(' ');

/** Starts the built `stowage chown`. `launcher` is a command that runs it, such as one that drops privileges. */
export function startChown(args, { group = GROUP, launcher = [], env = {} } = {}) {
  const [program, ...rest] = [...launcher, process.execPath, main, 'chown', '--group', String(group), ...args];
  const child = spawn(program, rest, { env: { ...process.env, NODE_OPTIONS: preloads, ...env } });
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

/** Starts a walk and holds it, until `resume`, just before a call on the entry `name`: 'chown' or 'setgid'. */
export async function startHeld(call, name, args, options = {}) {
  const gate = join(scratchFolder(), 'gate');
  const walk = startChown(args, { ...options, env: { ...options.env, HELD_CALL: call, HELD_NAME: name, GATE: gate } });
  await walk.says('held\n');
  return { ...walk, resume: () => writeFileSync(gate, '') };
}

/** Options under which every change to an entry called `name` is refused. */
export function refusing(name) {
  return { env: { REFUSED_NAME: name } };
}

/** Options under which a sidecar's seconds of waiting pass as milliseconds. */
export const HURRIED = { env: { HURRIED: 'yes' } };
