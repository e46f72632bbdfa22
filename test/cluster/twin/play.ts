import { startCluster } from '../../support/cluster.js';
import { sharedApi } from './api.js';
import { installStowage } from './installation.js';
import { declaredLimit } from './objects.js';
import { startReferee } from './referee.js';
import { settle } from './settle.js';
import { perform, setUp } from './steps.js';
import { Twin } from './twin.js';

/** Runs `action` once all the histories have arrived. One that has ended early arrives without waiting. */
function meeting(histories, action) {
  const absent = new Set(histories);
  let begin;
  const done = new Promise((resolve) => (begin = resolve)).then(action);
  return (history) => {
    absent.delete(history);
    if (absent.size === 0) begin();
    return done;
  };
}

async function startPlane(histories, onStop, role) {
  // The control planes inherit these. Fewer garbage collections leave more of two cores for the histories.
  Object.assign(process.env, { QUICK_RETRIES: '1', GOGC: '300' });
  const cluster = await startCluster();
  onStop(() => cluster.stop());
  const api = sharedApi(cluster.api);
  const twins = new Map(histories.map((history) => [history.id, new Twin(history, api, role)]));
  const referee = await startReferee(cluster, twins);
  onStop(() => referee.close());
  return { cluster, api, referee, twins };
}

/** Plays the steps in both twins, up to the first harm. */
async function playHistory(history, control, treated, meetings) {
  const result = { history, control, treated, stepsPlayed: 0, harms: [], controlFaults: [], accepted: new Map() };
  let isStowageUp = true;
  for (const step of history.steps) {
    const isLast = ++result.stepsPlayed === history.steps.length;
    if (step.do in meetings) {
      await meetings[step.do](history);
      isStowageUp = step.do === 'startStowage';
    } else await Promise.all([perform(control, step), perform(treated, step)]);
    if (!isLast && (step.hurried || !isStowageUp)) continue;

    const [inControl, verdicts] = await Promise.all([control, treated].map((twin) => settle(twin, { isLast })));
    for (const { pod, accepted } of verdicts) if (accepted) result.accepted.set(pod.uid, accepted);
    result.harms = verdicts.filter(({ harm }) => harm);
    result.controlFaults = inControl;
    if (result.harms.length + inControl.length > 0) break;
  }
  [result.controlPods, result.treatedPods] = await Promise.all([control.pods(), treated.pods()]);
  return result;
}

/** Plays histories side by side in a new pair of control planes, of which only one has Stowage. */
export async function playSideBySide(histories) {
  const cleanUps = [];
  const onStop = (cleanUp) => cleanUps.unshift(cleanUp);
  try {
    // One after the other, so that they cannot pick the same free port.
    const control = await startPlane(histories, onStop, { isControl: true });
    const treated = await startPlane(histories, onStop, { isControl: false });
    const twinsOf = ({ id }) => [control.twins.get(id), treated.twins.get(id)];
    const setUpAll = (some) => Promise.all(some.flatMap(twinsOf).map(setUp));

    await setUpAll(histories.filter(({ declared }) => declared?.nodesAreOlder));
    const stowage = await installStowage(treated, {
      limits: histories.filter(({ declared }) => declared).map(declaredLimit),
    });
    onStop(stowage.kill);
    await setUpAll(histories.filter(({ declared }) => !declared?.nodesAreOlder));

    const meetings = { killStowage: meeting(histories, stowage.kill), startStowage: meeting(histories, stowage.start) };
    const leave = (history) => Object.values(meetings).forEach((arrive) => arrive(history));
    const outcomes = await Promise.allSettled(
      histories.map((history) => playHistory(history, ...twinsOf(history), meetings).finally(() => leave(history))),
    );
    await meetings.startStowage();
    return outcomes.map(({ value, reason }, i) => {
      if (reason) throw new Error(`could not play seed ${histories[i].seed}: ${reason.message}`, { cause: reason });
      return value;
    });
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}
