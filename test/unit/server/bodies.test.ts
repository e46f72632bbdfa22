import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { pod } from '../../support/objects.js';
import { reviewOf, webhookOver } from '../../support/webhook.js';

const small = JSON.stringify(reviewOf(pod('p')));
const large = small.padEnd(7 * 1024 * 1024);

let server, uploads;
beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  uploads = [];
  server = webhookOver([]).app.listen(0, '127.0.0.1');
  await once(server, 'listening');
});
afterEach(() => {
  vi.useRealTimers();
  for (const upload of uploads) upload.destroy();
  server.close();
});

/** Resolves once the server has the headers. */
async function begin(length) {
  const headers = { 'content-type': 'application/json', ...(length && { 'content-length': length }) };
  const upload = request({ host: '127.0.0.1', port: server.address().port, method: 'POST', path: '/mutate', headers });
  uploads.push(upload.on('error', () => {}));
  const answer = new Promise((resolve) => upload.once('response', resolve));
  upload.flushHeaders();
  await once(server, 'request');
  const finish = async (body) => (
    upload.end(body),
    { status: (await answer).statusCode, body: await json(await answer) }
  );
  return { finish, abandon: () => upload.destroy() };
}
const fillLane = async () => [await begin(large.length), await begin(large.length)];

test.each([
  ['stated', small.length],
  ['unstated', undefined],
])('a small review of %s length is answered while large ones fill their lane', async (_, length) => {
  await fillLane();
  await begin(large.length);
  expect((await (await begin(length)).finish(small)).status).toBe(200);
});

test.each([
  ['is answered', (holder) => holder.finish(large)],
  ['is abandoned', (holder) => holder.abandon()],
])('large reviews that wait have their turns once another %s', async (_, release) => {
  const [holder] = await fillLane();
  const answers = [(await begin(large.length)).finish(large), (await begin()).finish(large)];
  await release(holder);
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([200, 200]);
});

test.each([
  ['stated', large.length],
  ['unstated', undefined],
])('a large review of %s length that finds no room is refused, and takes none with it', async (_, length) => {
  const holders = await fillLane();
  const answer = (await begin(length)).finish(large);
  await vi.waitUntil(() => vi.getTimerCount() > 0);
  vi.advanceTimersByTime(3000);
  expect(await answer).toMatchObject({ status: 503, body: { message: expect.stringContaining('too many reviews') } });

  for (const holder of holders) expect((await holder.finish(large)).status).toBe(200);
  for (const holder of (await fillLane()).reverse()) expect((await holder.finish(large)).status).toBe(200);
});
