import { setTimeout as sleep } from 'node:timers/promises';
import { PODS_PER_NODE } from './cluster.js';
import { alternate, encode, median, memoryMiB, print, runLoad, spread } from './load.js';
import { makeLoad, smallPod, warnedPod } from './reviews.js';
import { startBaseline, startFromFile, startLive } from './servers.js';

const [LARGE, SMALL] = [5000, 50];
const ROUND_MS = 3000;
const EVENTS_PER_SECOND = 500;

const timed = (server, requests, ms = ROUND_MS) => runLoad(server, requests, () => sleep(ms));

export async function reviews(rounds) {
  const [baseline, small, large] = [await startBaseline(), await startFromFile(SMALL), await startFromFile(LARGE)];
  const [smallLoad, largeLoad] = [await makeLoad(small, SMALL), await makeLoad(large, LARGE)];
  const [smallRequests, requests] = [encode(smallLoad.requests), encode(largeLoad.requests)];
  print(
    `${requests.length} reviews, of a median ${median(requests.map(({ length }) => length))} bytes; pods`,
    JSON.stringify(largeLoad.mix),
  );
  const results = await alternate(rounds, {
    baseline: () => timed(baseline, requests),
    large: () => timed(large, requests),
    small: () => timed(small, smallRequests),
  });
  for (const name of ['baseline', 'large']) {
    const label = name === 'large' ? 'Stowage' : 'Baseline';
    print(
      `${label}: reviews per second`,
      spread(results, (round) => round[name].perSecond, 0),
    );
    print(
      `${label}: p99, ms`,
      spread(results, (round) => round[name].p99),
    );
  }
  print(
    "Reviews per second over the baseline's",
    spread(results, (r) => r.large.perSecond / r.baseline.perSecond),
  );
  print(
    "p99 over the baseline's",
    spread(results, (r) => r.large.p99 / r.baseline.p99),
  );
  print(
    'CPU per review at 5,000 nodes over that at 50',
    spread(results, (r) => r.large.cpuMicros / r.small.cpuMicros),
  );
  await Promise.all([baseline.stop(), small.stop(), large.stop()]);
}

/** Loads that the usual one does not cover, each against the baseline. */
export async function loads(rounds) {
  const [baseline, stowage] = [await startBaseline(), await startFromFile(LARGE)];
  for (const [name, podOf] of Object.entries({ 'Small pods': smallPod, 'Warned pods': warnedPod })) {
    const load = await makeLoad(stowage, LARGE, podOf);
    const requests = encode(load.requests);
    print(`${name}: a median of ${median(requests.map(({ length }) => length))} bytes`, JSON.stringify(load.mix));
    const results = await alternate(rounds, {
      baseline: () => timed(baseline, requests),
      stowage: () => timed(stowage, requests),
    });
    print(
      `${name}: reviews per second over the baseline's`,
      spread(results, (r) => r.stowage.perSecond / r.baseline.perSecond),
    );
  }
  await Promise.all([baseline.stop(), stowage.stop()]);
}

async function printHeap(stowage) {
  const { text } = await stowage.ops('/metrics');
  const mebibytes = (name) => (Number(new RegExp(`^${name} (\\d+)`, 'm').exec(text)[1]) / 2 ** 20).toFixed(0);
  print(
    'A scrape: heap in use, and its limit, MiB',
    `${mebibytes('nodejs_heap_size_used_bytes')}, ${mebibytes('stowage_heap_limit_bytes')}`,
  );
}

/** Every pod has a claim, a volume and an attachment. A replica that does not survive it ends the benchmark. */
export async function dense() {
  const stowage = await startLive(LARGE, { claims: LARGE * PODS_PER_NODE });
  print('First sync, s', stowage.syncSeconds.toFixed(1));
  await printHeap(stowage);
  const { seconds, unchecked } = await runLoad(
    stowage,
    encode((await makeLoad(stowage, LARGE)).requests),
    stowage.relist,
  );
  print('A relist of every kind under load, s; reviews unchecked', `${seconds.toFixed(1)}; ${unchecked}`);
  await printHeap(stowage);
  print('Peak memory, MiB', stowage.peakMiB());
  await stowage.stop();
}

export async function live(rounds) {
  const stowage = await startLive(LARGE);
  print('First sync, s', stowage.syncSeconds.toFixed(1));
  print('Peak memory after the first sync, MiB', stowage.peakMiB());
  await printHeap(stowage);
  const requests = encode((await makeLoad(stowage, LARGE)).requests);
  const results = await alternate(Math.min(rounds, 3), {
    quiet: () => timed(stowage, requests, 2 * ROUND_MS),
    async events() {
      const before = await stowage.churn(EVENTS_PER_SECOND);
      const result = await timed(stowage, requests, 2 * ROUND_MS);
      return { ...result, eventRate: ((await stowage.churn(0)) - before) / result.seconds };
    },
    relist: () => runLoad(stowage, requests, stowage.relist),
  });
  print(
    'Quiet: reviews per second',
    spread(results, ({ quiet }) => quiet.perSecond, 0),
  );
  print(
    'Quiet: p99, ms',
    spread(results, ({ quiet }) => quiet.p99),
  );
  print(
    'Watch events a second',
    spread(results, ({ events }) => events.eventRate, 0),
  );
  print(
    'p99 under those events over the quiet p99',
    spread(results, ({ events, quiet }) => events.p99 / quiet.p99),
  );
  print(
    'p99 during a relist over the quiet p99',
    spread(results, ({ relist, quiet }) => relist.p99 / quiet.p99),
  );
  print(
    'A relist of every kind under that load, s',
    spread(results, ({ relist }) => relist.seconds, 1),
  );
  print(
    'Reviews that passed unchecked',
    results.flatMap(Object.values).reduce((sum, { unchecked }) => sum + unchecked, 0),
  );
  await printHeap(stowage);
  print('Peak memory, the relists included, MiB', stowage.peakMiB());
  await stowage.stop();
}

/** Ten minutes of objects that come and go, with bursts of reviews and scrapes. */
export async function churn() {
  const stowage = await startLive(LARGE);
  const requests = encode((await makeLoad(stowage, LARGE)).requests);
  await stowage.churn(EVENTS_PER_SECOND);
  for (let minute = 1; minute <= 10; minute++) {
    const [resident, heap] = [[], []];
    for (const end = Date.now() + 60_000; Date.now() < end; await sleep(4000)) {
      await timed(stowage, requests, 1000);
      heap.push(Number(/^nodejs_heap_size_used_bytes (\d+)/m.exec((await stowage.ops('/metrics')).text)[1]) / 2 ** 20);
      resident.push(memoryMiB(stowage.child, 'VmRSS'));
    }
    print(
      `Minute ${minute}: median resident, least heap in use, MiB`,
      `${median(resident).toFixed(0)}, ${Math.min(...heap).toFixed(0)}`,
    );
  }
  print('Watch events in all', await stowage.churn(0));
  print('Peak memory, MiB', stowage.peakMiB());
  await stowage.stop();
}
