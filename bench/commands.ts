// npm run bench:commands -- [SECTION...] [--rounds N]. docs/reference/performance.md explains each section.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { STOWAGE } from '../test/support/stowage.js';
import { asSnapshot, manifestsOf, runningCluster, withOneSpread } from './check-input.js';
import { alternate, print, spread } from './scale/load.js';
import { startApiServer } from './scale/servers.js';

const PRINT_USAGE = 'process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))';
const ONLY_PARSE = 'JSON.parse(fs.readFileSync(process.argv[1], "utf8"))';

const folder = mkdtempSync(join(tmpdir(), 'stowage-bench-'));
process.once('exit', () => rmSync(folder, { recursive: true }));

function write(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}
const usage = write('usage.cjs', PRINT_USAGE);

/** `expected` must be in the output, so that a run which did less than its work cannot count. */
async function node(args, expected = '') {
  const child = spawn(process.execPath, ['--require', usage, ...args], { stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (!stdout.includes(expected)) throw new Error(`expected "${expected}": ${stdout.slice(-500)}${stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr.trim().split('\n').at(-1));
  return { cpu: (userCPUTime + systemCPUTime) / 1e6, peakMiB: maxRSS / 1024 };
}
const stowage = (args, expected) => () => node([STOWAGE[1], ...args], expected);
const FIRST_NODE = 'ip-10-0-0-0.ec2.internal';

function printRatio(label, results, over, under) {
  const seconds = spread(results, (round) => round[over].cpu);
  print(label, `${spread(results, (round) => round[over].cpu / round[under].cpu, 1)}; ${seconds} s`);
}

async function small(rounds) {
  const cluster = ['--cluster', 'examples/cluster.yaml'];
  const commands = {
    check: stowage(['check', 'examples/manifests', ...cluster], '1 denied'),
    'check --no-cluster': stowage(['check', 'examples/manifests', '--no-cluster'], '0 denied'),
    explain: stowage(['explain', 'pod/db-0', '--cluster', 'examples/incident.yaml'], '[stuck/'),
    report: stowage(['report', ...cluster], 'Attach slots'),
    plan: stowage(['plan', 'remove', '-l', 'kubernetes.io/hostname', '--cluster', 'examples/upgrade.yaml'], '[plan/'),
  };
  const results = await alternate(rounds, { empty: () => node(['-e', '0']), ...commands });
  for (const name of Object.keys(commands)) printRatio(`CPU of ${name} over node -e 0`, results, name, 'empty');
}

async function large(rounds) {
  const healthy = write('healthy.json', asSnapshot(runningCluster(3000, 10), 'json'));
  const list = write(
    'list.json',
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [...runningCluster(3000, 10)] }),
  );
  const report = (file, expected = '30000 pods') => stowage(['report', '--cluster', file], expected);
  const commands = {
    report: report(healthy),
    'report on YAML': report(write('healthy.yaml', asSnapshot(runningCluster(3000, 10), 'yaml'))),
    'check of 1,000 workloads': stowage(
      ['check', write('apps.yaml', manifestsOf(1000)), '--cluster', healthy],
      'admitted',
    ),
    explain: stowage(['explain', 'pod/store0-0', '-n', 'team-0', '--cluster', healthy], 'store0-0'),
    plan: stowage(['plan', 'drain', FIRST_NODE, '--cluster', healthy], 'all 10 pods'),
  };
  const results = await alternate(rounds, {
    parse: () => node(['-e', ONLY_PARSE, healthy]),
    ...commands,
    parseList: () => node(['-e', ONLY_PARSE, list]),
    list: report(list),
    stuck: report(write('stuck.json', asSnapshot(runningCluster(3000, 10, { isStuck: true }), 'json')), '[stuck/'),
  });
  for (const name of Object.keys(commands))
    printRatio(`CPU of ${name} over parsing the snapshot`, results, name, 'parse');
  printRatio("CPU of report on kubectl's JSON over parsing that", results, 'list', 'parseList');
  printRatio('CPU of report with 3,000 stuck pods over none', results, 'stuck', 'report');
}

async function spreads(rounds) {
  const files = {
    plain: write('plain.json', asSnapshot(runningCluster(600, 10), 'json')),
    spread: write('spread.json', asSnapshot(withOneSpread(runningCluster(600, 10)), 'json')),
  };
  const commands = {
    plan: (file) =>
      stowage(['plan', 'drain', '-l', 'topology.kubernetes.io/zone=us-east-1a', '--cluster', file], '[plan/'),
    report: (file) => stowage(['report', '--cluster', file], '6000 pods'),
  };
  for (const [name, on] of Object.entries(commands)) {
    const results = await alternate(rounds, { plain: on(files.plain), spread: on(files.spread) });
    printRatio(`CPU of ${name} with one spread over 6,000 pods, over none`, results, 'spread', 'plain');
  }
}

async function memory() {
  const cluster = ['--cluster', write('dense.json', asSnapshot(runningCluster(5000, 30), 'json'))];
  const show = async (name, run) => {
    const { peakMiB, cpu } = await run();
    print(`Peak memory of ${name}, MiB; CPU, s`, `${peakMiB.toFixed(0)}; ${cpu.toFixed(0)}`);
  };
  await show('report', stowage(['report', ...cluster], '150000 pods'));
  await show('plan', stowage(['plan', 'drain', FIRST_NODE, ...cluster], 'all 30 pods'));
  const api = await startApiServer(5000, { claims: 150_000 });
  await show('snapshot', stowage(['snapshot', '--kubeconfig', api.kubeconfig], 'VolumeAttachment'));
  api.child.kill();
}

const SECTIONS = { small, large, spreads, memory };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '5' } },
});
if (!positionals.every((name) => Object.hasOwn(SECTIONS, name)) || !/^[1-9]\d*$/.test(values.rounds))
  throw new Error(`expected any of ${Object.keys(SECTIONS).join(', ')}, and a whole number of --rounds`);

console.log(`Node ${process.version}; ${cpus().length} x ${cpus()[0].model}`);
for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) {
  console.log(`\n${name}`);
  await SECTIONS[name](Number(values.rounds));
}
