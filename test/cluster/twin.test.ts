// The same seeded histories on two real control planes, of which only one has Stowage. An oracle that shares no code with
// Stowage says where a pod could run, and the stock scheduler checks that oracle. Stowage runs as two replicas, which
// restart, and its clock runs ten times as fast. A quarter of the histories have a stand-in for a troubled attacher.
//
// TWIN_HISTORIES says how many histories to play, and TWIN_SEED the first one's seed; the others count up from it.
// TWIN_CHECKOUT names another built checkout to test. TWIN_BEFORE_1_32=1 is for such a Kubernetes, and leaves out the
// histories with mutable CSINode counts.

import { beforeAll, describe, expect, test } from 'vitest';
import { times } from '../support/objects.js';
import { coverageOf, tally } from './twin/coverage.js';
import { describeHistory, historyOf } from './twin/history.js';
import { playSideBySide } from './twin/play.js';
import { STEP_NAMES } from './twin/steps.js';

const USUAL_HISTORIES = 48;
const HISTORIES = Number(process.env.TWIN_HISTORIES ?? USUAL_HISTORIES);
const FIRST_SEED = Number(process.env.TWIN_SEED ?? 1);
const WAVES = Math.ceil(HISTORIES / 50);

/** For each 48 histories: well below what they usually give. */
const FLOORS = {
  ...Object.fromEntries(STEP_NAMES.map((name) => [`step ${name}`, 2])),
  'step killStowage': 40,
  'step moveVolume': 20,
  'step replaceClaim': 10,
  'validly placed at the end, with Stowage': 220,
  'placed Pod': 6,
  'placed Deployment': 50,
  'placed StatefulSet': 90,
  'placed Job': 8,
  'placed PodSet': 20,
  'placed with a volume by hostname': 15,
  'placed with a volume by driver-label': 15,
  'placed with a volume by match-fields': 15,
  'placed with spread': 20,
  'placed with zones': 15,
  'placed with apart': 8,
  'placed with gated': 4,
  'placed with scheduler': 25,
  'placed after a denial': 2,
  'spare pin': 15,
  'needed pin': 25,
  eviction: 5,
  steering: 6,
  cap: 3,
  'denial attach-limit/exceeded': 3,
  'denial local-volume/conflict': 2,
  'denial topology/conflict': 2,
  'denial claim/volume-mode': 2,
  'pod with a failed binding': 15,
  'pod with a refused binding': 4,
  'attachment without a volume': 2,
  'accepted: stale pin': 1,
  'placed with a volume made for it': 20,
  'pool: unready NodePool': 1,
  'pool: static NodePool': 1,
  'pool: static MachineSet': 2,
  'placed on the node of a pool': 6,
  // The plots with an attacher come in turn and wait for these, whatever the scheduler does first.
  started: 60,
  'learned limit, with immutable counts': 6,
  'learned limit, with mutable counts': 6,
  'learned cap': 4,
  'learned cap that was lifted for good': 1,
  'eviction from a full node, with immutable counts': 3,
  'eviction from a full node, with mutable counts': 3,
  'started after waiting behind a cap': 1,
  preference: 2,
  'accepted: back on its preferred node': 1,
  'stuck pod that nothing would replace': 4,
  'stuck pod that ran elsewhere, in the control': 8,
};

const results = [];

beforeAll(async () => {
  const histories = times(HISTORIES, (i) => historyOf(FIRST_SEED + i)).filter(
    ({ hasMutableCounts }) => !hasMutableCounts || !process.env.TWIN_BEFORE_1_32,
  );
  while (histories.length > 0)
    results.push(...(await playSideBySide(histories.splice(0, Math.ceil(HISTORIES / WAVES)))));
}, WAVES * 900_000);

/** Empty if no history has such a verdict. */
function report(verdictsOf) {
  const failed = results.filter((result) => verdictsOf(result).length > 0);
  if (failed.length === 0) return '';
  const kinds = tally(failed.flatMap((result) => [...new Set(verdictsOf(result).map(({ harm }) => harm))]));
  const stories = failed.map((result) =>
    [
      `Replay with TWIN_SEED=${result.history.seed} TWIN_HISTORIES=1`,
      describeHistory(result.history, result.stepsPlayed),
      ...new Set(verdictsOf(result).map(({ harm, detail }) => `=> ${harm}: ${detail}`)),
    ].join('\n'),
  );
  return [`${failed.length} of ${results.length} histories failed: ${JSON.stringify(kinds)}`, ...stories].join('\n\n');
}

describe(`${HISTORIES} histories from seed ${FIRST_SEED}, each with and without Stowage`, () => {
  test('the oracle finds no fault with stock Kubernetes', () => {
    const faults = report(({ controlFaults }) => controlFaults);
    if (faults) expect.fail(faults);
  });

  test('Stowage strands no pod, fails no Job, breaks no spread, and denies, caps and evicts only with cause', () => {
    const harms = report(({ harms }) => harms);
    if (harms) expect.fail(harms);
  });

  test.skipIf(HISTORIES < USUAL_HISTORIES || process.env.TWIN_BEFORE_1_32)(
    'every step and every deed of Stowage is well represented',
    async ({ annotate }) => {
      const counts = coverageOf(results);
      const longestMs = Math.max(...results.map(({ treated }) => treated.longestSettlingMs));
      await annotate(`${JSON.stringify(counts)}; the longest settling took ${longestMs} ms`);

      const scale = HISTORIES / USUAL_HISTORIES;
      const tooRare = Object.keys(FLOORS).filter((name) => (counts[name] ?? 0) < Math.floor(FLOORS[name] * scale));
      expect(tooRare.map((name) => `${name}: ${counts[name] ?? 0}`)).toEqual([]);
    },
  );
});
