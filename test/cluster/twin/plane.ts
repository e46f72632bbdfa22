import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from '../../support/cluster.js';
import { sharedApi } from './api.js';
import { reportUnmounts, startPods } from './kubelet.js';
import { POOL_SUPPORT } from './pools.js';
import { provisionClaims } from './provisioner.js';
import { startReferee } from './referee.js';
import { Twin } from './twin.js';
import { startWatches } from './watches.js';

const ROUND_MS = 100;

let lastStart = Promise.resolve();

/** One after the other, so that they cannot pick the same free port. */
function startInTurn(options) {
  // The control planes inherit these. Fewer garbage collections leave more of two cores for the histories.
  Object.assign(process.env, { QUICK_RETRIES: '1', GOGC: '300' });
  return (lastStart = lastStart.then(() => startCluster(options)));
}

async function runStandIns(twin, api, signal) {
  for (; !signal.aborted; await sleep(ROUND_MS)) {
    await provisionClaims(twin, api);
    if (!twin.world.driver) continue;
    await twin.attacher.answerAll(api);
    await startPods(twin, api);
    await reportUnmounts(twin, api);
  }
}

/** A real control plane, with a twin for each of these histories, which all have the same kind of counts. */
export async function startPlane(histories, onStop, role) {
  const gates = process.env.TWIN_BEFORE_1_32 ? '' : `MutableCSINodeAllocatableCount=${histories[0].hasMutableCounts}`;
  const cluster = await startInTurn({ gates });
  onStop(() => cluster.stop());
  const api = sharedApi(cluster.api);
  const twins = new Map(histories.map((history) => [history.id, new Twin(history, api, role)]));
  const referee = await startReferee(cluster, twins);
  onStop(() => referee.close());
  await cluster.apply(POOL_SUPPORT);

  const stopping = new AbortController();
  onStop(() => stopping.abort());
  // With a queue of their own, the stand-ins do not wait behind the histories' steps.
  const standInsApi = sharedApi(cluster.api);
  await startWatches(cluster.api, twins, stopping.signal);
  for (const twin of twins.values())
    runStandIns(twin, standInsApi, stopping.signal).catch((error) => (twin.breakdown = error));
  return { cluster, api, referee, twins };
}
