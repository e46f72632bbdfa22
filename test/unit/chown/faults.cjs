/* eslint-disable @typescript-eslint/no-require-imports, no-undef -- only a CommonJS preload reaches worker threads */
const fs = require('node:fs');
const timers = require('node:timers/promises');

const { REFUSED_NAME, HELD_CALL, HELD_NAME, GATE, HURRIED } = process.env;

/** The walker's paths are a descriptor, with or without one name after it. */
const nameOf = (path) => (/^\d+\//.test(path) ? String(path) : fs.readlinkSync(path)).split('/').at(-1);

function before(call, action) {
  const original = fs[call];
  fs[call] = (...args) => (action(...args), original(...args));
}

function waitAtGate(path) {
  if (fs.existsSync(GATE) || nameOf(path) !== HELD_NAME) return;
  fs.writeSync(1, 'held\n');
  while (!fs.existsSync(GATE)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
}

if (REFUSED_NAME) {
  before('chmodSync', (path) => {
    if (nameOf(path) !== REFUSED_NAME) return;
    throw Object.assign(new Error(`EPERM: operation not permitted, chmod '${path}'`), { code: 'EPERM' });
  });
}
if (HELD_CALL === 'chown') for (const call of ['chownSync', 'lchownSync']) before(call, waitAtGate);
if (HELD_CALL === 'setgid') before('chmodSync', (path, mode) => mode & 0o2000 && waitAtGate(path));
if (HURRIED) {
  const { setTimeout } = timers;
  timers.setTimeout = (delay, ...rest) => setTimeout(delay / 1000, ...rest);
}
require('node:module').syncBuiltinESMExports();
