import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { auditSource } from '../../../webhook/commands/report.js';
import { withProgress } from '../../../webhook/outputs/progress.js';
import { step } from '../../../webhook/progress.js';
import { withSource } from '../../../webhook/sources/index.js';
import { fileOf, SMALL_CLUSTER } from '../../support/commands.js';

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['performance', 'setInterval', 'clearInterval'] });
  vi.stubEnv('TERM', 'xterm');
});
afterEach(() => void vi.useRealTimers().unstubAllEnvs());

/** What is written while `work` runs, without the codes that erase the line. */
async function writtenBy(work, isTTY = true) {
  const written = [];
  await withProgress(async () => work(), { isTTY, columns: 80, write: (text) => written.push(text) > 0 });
  return written.map((text) => text.replace('\r\u001b[K', ''));
}

const taking = (ms) => () => {
  step('Judging pods', 2000);
  vi.advanceTimersByTime(ms);
};

test('a terminal gets progress only after two seconds, and the line is erased at the end', async () => {
  expect(await writtenBy(taking(1900))).toEqual([]);
  expect((await writtenBy(taking(2050))).slice(-2)).toEqual([
    expect.stringMatching(/^Judging pods: \d of 2,000 \(2 s\)$/),
    '',
  ]);
});

test('a pipe gets none', async () => {
  expect(await writtenBy(taking(9000), false)).toEqual([]);
});

test('a report says what it is busy with', async () => {
  const report = () => (vi.advanceTimersByTime(3000), withSource({ cluster: fileOf(SMALL_CLUSTER) }, auditSource));
  expect(await writtenBy(report)).toEqual(['Reading the cluster (3 s)', '']);
});
