import { setTimeout as sleep } from 'node:timers/promises';
import { unless } from './api.js';
import { judgeDenials, judgeEvictions, judgeJobs } from './deeds.js';
import { manifestOf } from './objects.js';
import { judgeOracle, judgeSpread } from './placements.js';
import { judgeUnplaced, judgeUntold } from './waiting.js';

/** Only a failure takes this long. It outlasts two of the scheduler's rounds over its parked pods. */
const PATIENCE_MS = 70_000;
const NUDGE_EVERY_MS = 4_000;

/** Cuts short a controller's backoff, or the wait of a pod for which the scheduler missed an event. */
async function nudge({ api, world }, { workload, object }) {
  const touch = { metadata: { annotations: { 'example.com/nudged': String(Date.now()) } } };
  if (object) {
    // The scheduler tries a pod again when it gains a toleration.
    const tolerations = [...object.spec.tolerations, { key: `example.com/nudged-${Date.now()}`, operator: 'Exists' }];
    const { resourceVersion } = object.metadata;
    await unless([409], api.patch(object, { metadata: { resourceVersion }, spec: { tolerations } }));
  } else await api.patch(manifestOf(world, world.workloads[workload]), touch);
}

/**
 * Waits until the twin has placed every pod that it could, and resolves to the verdicts on it: harms, and accepted
 * exceptions. At the end of a history, it first applies again whatever was denied.
 */
export async function settle(twin, { isLast }) {
  if (isLast) for (const workload of [...twin.unapplied]) await twin.apply(workload);
  const start = Date.now();
  for (let pause = 200, nudgedAt = start; ; pause = Math.min(pause * 1.5, 1500)) {
    await sleep(pause);
    const listedAt = Date.now();
    const pods = await twin.pods();
    const deeds = [...judgeDenials(twin), ...judgeEvictions(twin)];
    const verdicts = judgeUnplaced(twin, pods);
    const open = [...verdicts.filter(({ harm }) => harm), ...(await judgeUntold(twin, verdicts))];
    if (deeds.length > 0) return [...deeds, ...(await judgeJobs(twin))];
    if (open.length > 0 && listedAt - start > PATIENCE_MS) return open;
    if (open.length === 0) {
      const since = twin.settledAt;
      twin.settledAt = listedAt;
      twin.longestSettlingMs = Math.max(twin.longestSettlingMs, listedAt - start);
      return [
        ...verdicts,
        ...judgeSpread(twin, pods, since),
        ...(twin.isControl ? judgeOracle(twin, pods, since) : []),
        ...(isLast ? await judgeJobs(twin) : []),
      ];
    }

    await twin.liftGates(pods);
    for (const { pod } of open) if (!pod.object && twin.unapplied.has(pod.workload)) await twin.apply(pod.workload);
    if (Date.now() - nudgedAt < NUDGE_EVERY_MS) continue;
    nudgedAt = Date.now();
    // Stowage gets no such help: a pod that only it can free is left as it is.
    for (const { pod, harm } of open) if (harm === 'left waiting' || !pod.object) await nudge(twin, pod);
  }
}
