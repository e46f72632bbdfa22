import { expect, test } from 'vitest';
import { EventRecorder } from '../../../webhook/outputs/events.js';
import { times } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { recordingLog } from '../../support/tls.js';

const warning = { id: 'attach-limit/no-room', text: 'full.', effect: 'warned' };
const statefulSet = (name) => ({ apiVersion: 'apps/v1', kind: 'StatefulSet', namespace: 'default', name, uid: name });

/** Real Events are covered against a real API server. Here it hangs or fails. */
function recorderWith(request) {
  const results = [];
  const { log, messages } = recordingLog();
  const options = {
    client: { request, find: async () => undefined },
    log,
    instance: 'test',
    pauseBetweenMs: 0,
    maxQueued: 10,
  };
  return { recorder: new EventRecorder({ ...options, count: (result) => results.push(result) }), results, messages };
}

test('while the API server hangs, one write is in flight, the queue stays bounded, and the rest is dropped', async () => {
  let writes = 0;
  const { recorder, results } = recorderWith(() => new Promise(() => writes++));
  times(100, (i) => recorder.record(statefulSet(`set-${i}`), warning));
  await eventually(() => writes > 0);
  expect([writes, results]).toEqual([1, times(89, () => 'dropped')]);
});

test('failed writes are counted, and logged once', async () => {
  const { recorder, results, messages } = recorderWith(() => Promise.reject(new Error('403')));
  times(3, (i) => recorder.record(statefulSet(`set-${i}`), warning));
  await eventually(() => results.length === 3);
  expect([results, messages]).toEqual([['failed', 'failed', 'failed'], ['could not record an Event']]);
});
