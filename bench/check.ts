// `npm run bench:check`: times the built `stowage check`, start-up included. With `-- --large`, it loads a cluster of
// the largest size that Kubernetes supports instead, and with `-- --stateful-sets` it judges many of those in one namespace.
// With `-- --plan` it plans the loss of a zone.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { ZONE } from '../test/support/objects.js';
import { STOWAGE } from '../test/support/stowage.js';
import { manifestsOf, snapshotOf, statefulSetsOf } from './check-input.js';

const ROUNDS = 5;
const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

const folder = mkdtempSync(join(tmpdir(), 'stowage-bench-'));
process.once('exit', () => rmSync(folder, { recursive: true }));

function write(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/** `expected` must be in the output, so that a run which did less than its work cannot count. */
function measure(args: string[], expected: string) {
  const start = performance.now();
  const options = { encoding: 'utf8', maxBuffer: Infinity } as const;
  const { stdout, stderr } = spawnSync(STOWAGE[0], ['--import', PRINT_PEAK, STOWAGE[1], ...args], options);
  const seconds = (performance.now() - start) / 1000;
  if (!stdout.includes(expected)) throw new Error(`expected "${expected}": ${stdout.slice(-500)}${stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr);
  return { seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakMiB: Math.round(maxRSS / 1024) };
}

function checking(workloads: number, cluster: string): () => ReturnType<typeof measure> {
  const args = ['check', write(`${workloads}.yaml`, manifestsOf(workloads)), '--cluster', cluster];
  const denied = Math.floor(workloads / 10);
  return () => measure(args, `\n${workloads - denied} admitted (${workloads - denied} patched`);
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Each round runs every case, so a slow spell of the machine hits both sides of a ratio. */
function compare(): void {
  const clusters = {
    empty: write('empty.yaml', snapshotOf(200, 0)),
    busy: write('busy.yaml', snapshotOf(200, 2)),
    tenfold: write('tenfold.yaml', snapshotOf(2000, 2)),
  };
  const cases = [
    ['1 workload, 200 nodes', checking(1, clusters.empty)],
    ['1,000 workloads, 200 nodes', checking(1000, clusters.empty)],
    ['1 workload, 200 nodes, 400 pods', checking(1, clusters.busy)],
    ['1,000 workloads, 200 nodes, 400 pods', checking(1000, clusters.busy)],
    ['10,000 workloads, 2,000 nodes, 4,000 pods', checking(10_000, clusters.tenfold)],
  ] as const;
  const rounds = Array.from({ length: ROUNDS }, () => cases.map(([, run]) => run().seconds));
  cases.forEach(([name], index) => console.log(`${name}: ${median(rounds.map((round) => round[index])).toFixed(2)} s`));

  const targets = [
    ['1,000 workloads against 1, with no pods', 1, 0, 4],
    ['1,000 workloads against 1, with pods', 3, 2, 4],
    ['ten times the input', 4, 3, 10],
  ] as const;
  for (const [name, over, under, target] of targets) {
    const ratios = rounds.map((round) => round[over] / round[under]);
    const range = `${Math.min(...ratios).toFixed(1)} to ${Math.max(...ratios).toFixed(1)}`;
    console.log(`${name}: ${median(ratios).toFixed(1)} times (${range}; at most ${target})`);
    if (median(ratios) > target) process.exitCode = 1;
  }
}

/** All in one namespace, and each with its claims. */
function compareStatefulSets(): void {
  const [few, many] = [500, 5000].map((sets) => {
    const { cluster, manifests } = statefulSetsOf(sets);
    const args = ['check', write(`sets-${sets}.yaml`, manifests), '--cluster', write(`claims-${sets}.json`, cluster)];
    return () => measure(args, `\n${sets} admitted`).cpuSeconds;
  });
  const ratios = Array.from({ length: ROUNDS }, () => many() / few());
  const range = `${Math.min(...ratios).toFixed(1)} to ${Math.max(...ratios).toFixed(1)}`;
  console.log(`CPU for 5,000 StatefulSets against 500: ${median(ratios).toFixed(1)} times (${range}; under 8)`);
  if (median(ratios) >= 8) process.exitCode = 1;
}

/** Without new nodes every pod of the zone is stranded. With them, every one has to be placed. */
function comparePlans(): void {
  const cluster = write('zones.yaml', snapshotOf(5000, 10));
  const lose = ['plan', 'remove', '-l', `${ZONE}=us-east-1a`, '--cluster', cluster];
  const plans = [
    ['losing a zone', () => measure(lose, '16670 pods cannot run again')],
    [
      'replacing its nodes',
      () => measure([...lose, '--replace-with', 'm5.large'], 'all 16670 pods with volumes have a place'),
    ],
  ] as const;
  const check = checking(1, cluster);
  const rounds = Array.from({ length: ROUNDS }, () =>
    [check, ...plans.map(([, run]) => run)].map((run) => run().cpuSeconds),
  );
  console.log(
    `check, on 5,000 nodes with 50,000 volumes: ${median(rounds.map(([seconds]) => seconds)).toFixed(1)} s of CPU`,
  );
  plans.forEach(([name], index) => {
    const ratios = rounds.map((round) => round[index + 1] / round[0]);
    const range = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
    console.log(`CPU for ${name}, against that: ${median(ratios).toFixed(2)} times (${range}; at most 2)`);
    if (median(ratios) > 2) process.exitCode = 1;
  });
}

function loadLarge(format: 'yaml' | 'json'): void {
  const cluster = write(`large.${format}`, snapshotOf(5000, 30, format));
  console.log(`5,000 nodes, 150,000 pods: ${Math.round(statSync(cluster).size / 2 ** 20)} MiB of ${format}`);
  const runs = { check: checking(1, cluster), report: () => measure(['report', '--cluster', cluster], '150000 pods') };
  for (const [name, run] of Object.entries(runs)) {
    const { seconds, peakMiB } = run();
    console.log(`${name}: ${seconds.toFixed(1)} s, at most ${peakMiB} MiB`);
  }
}

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}`);
if (process.argv.includes('--large')) loadLarge(process.argv.includes('--json') ? 'json' : 'yaml');
else if (process.argv.includes('--stateful-sets')) compareStatefulSets();
else if (process.argv.includes('--plan')) comparePlans();
else compare();
