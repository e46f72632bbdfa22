import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execPath } from 'node:process';
import { expect, vi } from 'vitest';
import { outputOf } from './run.js';

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 250 });

/** Creates pods all the while, on a cluster with a real node and a huge claim named `huge`. */
export async function expectNoMissedReviewDuring(cluster, annotate, disturbance) {
  const stopFile = join(cluster.dir, randomUUID());
  const load = outputOf(cluster.run([execPath, '--import', 'tsx', 'test/support/steady-pods.ts', stopFile]));
  const watch = ['get', 'pods', '--watch-only', '-o', 'name', '--request-timeout=1s'];
  const anotherPod = async () => expect((await cluster.kubectl(watch)).stdout).toContain('steady-');
  try {
    await eventually(anotherPod);
    await disturbance();
    await eventually(anotherPod);
  } finally {
    writeFileSync(stopFile, '');
  }
  const { reviewed, ...misses } = JSON.parse(await load);
  expect(misses).toEqual({ skipped: [], failures: [] });
  expect(reviewed).toBeGreaterThan(0);
  await annotate(`${reviewed} pods reviewed`);
}
