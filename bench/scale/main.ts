// npm run bench -- [SECTION...] [--rounds N]. docs/reference/performance.md explains each section. Linux only.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { denials } from './denials.js';
import { hostile, large } from './extremes.js';
import { hooks } from './hooks.js';
import { podCreation } from './pod-creation.js';
import { churn, dense, live, loads, reviews } from './sections.js';

const SECTIONS = { reviews, loads, hooks, hostile, live, dense, large, 'pod-creation': podCreation, denials, churn };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '7' } },
});
const names = positionals.length > 0 ? positionals : ['reviews', 'live', 'pod-creation'];
if (!names.every((name) => Object.hasOwn(SECTIONS, name)) || !/^[1-9]\d*$/.test(values.rounds)) {
  throw new Error(`expected any of ${Object.keys(SECTIONS).join(', ')}, and a whole number of --rounds`);
}

console.log(`Node ${process.version}; ${cpus().length} x ${cpus()[0].model}`);
for (const name of names) {
  console.log(`\n${name}`);
  await SECTIONS[name](Number(values.rounds));
}
