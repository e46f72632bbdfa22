// Time to Ready and time to walk on a real kubelet, stock against async. Needs what `npm run test:node` needs.
//
//   npm run bench:ownership -- [--files 1000000] [--rounds 3] [--disk FILE] [--warm] [--first-mount]
//
// --disk keeps the generated disk for the next run; with --rounds 0, that is all that happens.
// --warm leaves the disk mounted between pods. --first-mount makes every mode wrong as well as the group.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { appPod, asyncPod, podsOf, SIDECAR } from '../test/node/ownership-pods.js';
import { startCluster, type Cluster } from '../test/support/cluster.js';
import { loadImage } from '../test/support/image.js';
import { installChart } from '../test/support/manifests.js';
import { outputOf } from '../test/support/run.js';
import { makeDisk } from './ownership-disk.js';

const PATIENCE_SECONDS = 1800;
/** V8 keeps the threads' heaps for some seconds after they end. */
const HEAP_RELEASE_MS = 10_000;

const { values: options } = parseArgs({
  options: {
    files: { type: 'string', default: '1000000' },
    rounds: { type: 'string', default: '3' },
    disk: { type: 'string' },
    warm: { type: 'boolean', default: false },
    'first-mount': { type: 'boolean', default: false },
  },
});
if (!/^[1-9]\d*$/.test(options.files) || !/^\d+$/.test(options.rounds))
  throw new Error('--files and --rounds take whole numbers');

const rounds = Number(options.rounds);

const samples = new Map<string, number[]>();
const record = (name: string, value: number) => samples.set(name, [...(samples.get(name) ?? []), value]);
const median = (name: string) => samples.get(name).toSorted((a, b) => a - b)[Math.floor(samples.get(name).length / 2)];

async function measure(cluster: Cluster, disk: string): Promise<void> {
  const pods = podsOf(cluster);
  const shell = (script: string, ...args: string[]) => outputOf(cluster.run(['sh', '-ec', script, ...args]));
  const [full, empty] = ['full', 'empty'].map((name) => join(cluster.dir, name));
  for (const folder of [full, empty]) mkdirSync(folder);
  await shell('mount -o loop "$0" "$1"', disk, full);
  await Promise.all([pods.addVolume('full', full), pods.addVolume('empty', empty)]);
  const entries = Number(await shell('df --output=iused "$0" | tail -1', full));
  console.log(`${entries} inodes; Kubernetes ${cluster.version}; ${cpus().length} x ${cpus()[0].model}`);

  let group = Number(await shell('stat -c %g "$0"', full));
  const start = async (label: string, name: string, makePod: typeof appPod) => {
    if (name === 'full') {
      if (options['first-mount']) await shell('chmod -R g-w "$0"', full);
      await shell(options.warm ? 'sync -f "$1"' : 'umount "$1"; mount -o loop "$0" "$1"', disk, full);
    }
    const began = performance.now();
    await pods.start(makePod(name, ++group), PATIENCE_SECONDS);
    record(`Ready, ${label} (s)`, (performance.now() - began) / 1000);
  };
  const stockPod: typeof appPod = (name, gid) =>
    appPod(name, gid, { annotations: { 'stowage.dev/skip': 'ownership' } });

  const sidecarMemory = async (field: string) =>
    parseInt(await pods.exec('full', `sed -n 's/^${field}://p' /proc/1/status`, SIDECAR)) / 1024;

  for (let round = 0; round < rounds; round++) {
    await start('stock, empty volume', 'empty', stockPod);
    await pods.remove('empty');
    await start('async, empty volume', 'empty', asyncPod);
    await pods.remove('empty');

    await start('stock', 'full', stockPod);
    // The kubelet changes each folder after its files, and the root last.
    const ctimes = (await shell('find "$0" -maxdepth 1 -printf "%C@\\n"', full)).trim().split('\n').map(Number);
    record('Walk, kubelet (s)', Math.max(...ctimes) - Math.min(...ctimes));
    await pods.remove('full');

    await start('async', 'full', asyncPod);
    const log = await pods.walked('full', { seconds: PATIENCE_SECONDS, interval: 3000 });
    const [, walked, rate] = /: finished: ([\d,]+) entries .*\(([\d,]+)\/s\)/.exec(log) ?? [];
    if (!walked) throw new Error(`the walk did not finish:\n${log}`);
    record('Walk, sidecar (s)', Number(walked.replaceAll(',', '')) / Number(rate.replaceAll(',', '')));
    record('Peak RSS (MiB)', await sidecarMemory('VmHWM'));
    if (round === rounds - 1) {
      await sleep(HEAP_RELEASE_MS);
      record('Idle RSS (MiB)', await sidecarMemory('VmRSS'));
      record('Idle RSS, private (MiB)', await sidecarMemory('RssAnon'));
    }
    await pods.remove('full');
  }
}

function report(): void {
  for (const [name, values] of samples) {
    console.log(
      `${name.padEnd(32)}${median(name).toFixed(1).padStart(7)}   of ${values.map((value) => value.toFixed(1)).join(', ')}`,
    );
  }
  const ready = median('Ready, async (s)');
  const targets = {
    'Ready within 2 s of the same pod on an empty volume': ready - median('Ready, async, empty volume (s)') <= 2,
    'Ready at least 3 times faster than stock': ready * 3 <= median('Ready, stock (s)'),
    "the walk no slower than the kubelet's": median('Walk, sidecar (s)') <= median('Walk, kubelet (s)'),
    'the walker under 150 MiB': Math.max(...samples.get('Peak RSS (MiB)')) < 150,
  };
  for (const [target, met] of Object.entries(targets)) console.log(`${met ? 'met   ' : 'MISSED'} ${target}`);
  if (Object.values(targets).includes(false)) process.exitCode = 1;
}

const scratch = mkdtempSync(join(tmpdir(), 'stowage-bench-'));
let cluster: Cluster | undefined;
try {
  const disk = options.disk ?? join(scratch, 'disk');
  await makeDisk(disk, Number(options.files));
  if (rounds > 0) {
    cluster = await startCluster({ node: true });
    await loadImage(cluster);
    await installChart(cluster);
    await measure(cluster, disk);
    report();
  }
} finally {
  await cluster?.stop();
  rmSync(scratch, { recursive: true });
}
