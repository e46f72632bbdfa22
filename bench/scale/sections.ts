import { setTimeout as sleep } from 'node:timers/promises';
import { agentFor, postJson } from '../../test/support/https.js';
import {
  claimTemplates,
  ephemerals,
  notIn,
  pod,
  requiring,
  term,
  times,
  workload,
} from '../../test/support/objects.js';
import { reviewOf } from '../../test/support/webhook.js';
import { claimName, namespaceOf } from './cluster.js';
import { alternate, encode, median, memoryMiB, print, runLoad, spread } from './load.js';
import { makeLoad } from './reviews.js';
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
  await hostile(large, baseline, rounds);
  await Promise.all([baseline.stop(), small.stop(), large.stop()]);
}

/** One thread answers every review, so the time of a hostile one is the time that the others wait. */
async function hostile(stowage, baseline, rounds) {
  const namespace = namespaceOf(0, LARGE);
  const manyTerms = requiring(...times(255, (i) => term(notIn('pool', `other-${i}`))));
  const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
  const cases = {
    '5,000 volumes': pod('p', { namespace, volumes: ephemerals(5000) }),
    '255 terms and a local volume': pod('p', { namespace, claims: [claimName(0)], affinity: manyTerms }),
    '255 terms and 17 volumes': pod('p', { namespace, volumes: ephemerals(17), affinity: manyTerms }),
    'a million replicas': workload('StatefulSet', 'db', { namespace, replicas: 1e6, templates: claimTemplates(2) }),
    'nesting 100,000 deep': pod('p', { namespace, claims: [claimName(0)], future: 'DEEP' }),
  };
  for (const [name, object] of Object.entries(cases)) {
    const body = JSON.stringify(reviewOf(object)).replace('"DEEP"', deep);
    const slowerHook = (server) => async () => {
      const [agent, durations] = [agentFor(server), []];
      await postJson(agent, `${server.url}/mutate`, reviewOf(pod('connect')));
      for (const path of ['/mutate', '/validate']) {
        const started = performance.now();
        await postJson(agent, server.url + path, body);
        durations.push(performance.now() - started);
      }
      agent.destroy();
      return Math.max(...durations);
    };
    const results = await alternate(rounds, { stowage: slowerHook(stowage), baseline: slowerHook(baseline) });
    const [own, parsing] = ['stowage', 'baseline'].map((key) => median(results.map((round) => round[key])).toFixed(1));
    print(`Hostile, ${name}: ms`, `${own}; baseline ${parsing}`);
  }
}

export async function live(rounds) {
  const stowage = await startLive(LARGE);
  print('First sync, s', stowage.syncSeconds.toFixed(1));
  print('Peak memory after the first sync, MiB', memoryMiB(stowage.child, 'VmHWM').toFixed(0));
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
  print('Peak memory, the relists included, MiB', memoryMiB(stowage.child, 'VmHWM').toFixed(0));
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
  print('Peak memory, MiB', memoryMiB(stowage.child, 'VmHWM').toFixed(0));
  await stowage.stop();
}
