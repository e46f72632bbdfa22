import { expect, it } from 'vitest';
import { describeProgress } from '../../../webhook/chown/report.js';

const counts = { entries: 1_000_000, changed: 999_000, spared: 0 };

it.each([
  [
    counts,
    10,
    8_000_000,
    '1,000,000 entries in 10.0 s (100,000/s), 999,000 changed; up to 7,000,000 entries and 70.0 s left',
  ],
  [
    counts,
    600,
    8_000_000,
    '1,000,000 entries in 10.0 min (1,667/s), 999,000 changed; up to 7,000,000 entries and 70.0 min left',
  ],
  [counts, 10, 0, '1,000,000 entries in 10.0 s (100,000/s), 999,000 changed; no estimate of what is left'],
  [{ entries: 0, changed: 0, spared: 0 }, 1, 500, '0 entries in 1.0 s (0/s), 0 changed; no estimate of what is left'],
])('describes progress %#', (done, seconds, inodes, line) => {
  expect(describeProgress(done, seconds, inodes)).toBe(line);
});
