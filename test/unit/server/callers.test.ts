import supertest from 'supertest';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { UNKNOWN_CALLER } from '../../../webhook/rules/index.js';
import { createApp } from '../../../webhook/server/app.js';
import { AcceptedPaths, hideSecretPaths, isSecretPath, newSecretPath } from '../../../webhook/server/paths.js';
import { ephemerals, nodeTaking, pod, storageClass, times } from '../../support/objects.js';
import { engineOver, idsOf, reviewOf } from '../../support/webhook.js';

function takeClock() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
}

describe('the accepted paths', () => {
  const [first, second, mutate] = ['validate', 'validate', 'mutate'].map(newSecretPath);
  const afterTheWait = async (answer) => (await vi.advanceTimersByTimeAsync(1_000), answer);

  test('keep a replaced path for 10 s, and those of the other configuration for good', async () => {
    takeClock();
    const paths = new AcceptedPaths();
    paths.set('mutate', [mutate]);
    paths.set('validate', [first]);
    paths.set('validate', [second]);
    vi.advanceTimersByTime(9_999);
    paths.set('validate', [second]);
    expect(await paths.endpointOf(first)).toBe('validate');
    vi.advanceTimersByTime(1);
    const answers = Promise.all([first, second, mutate].map((path) => paths.endpointOf(path)));
    expect(await afterTheWait(answers)).toEqual([undefined, 'validate', 'mutate']);
  });

  test('hold a request whose path the watch has yet to show, but only so many', async () => {
    takeClock();
    const paths = new AcceptedPaths();
    const answers = Promise.all(times(257, () => paths.endpointOf(first)));
    paths.set('validate', [first]);
    expect(await answers).toEqual([...Array(256).fill('validate'), undefined]);
  });

  test('match only as a whole', async () => {
    takeClock();
    const paths = new AcceptedPaths();
    paths.set('validate', [first]);
    const near = ['/', '/validate', first.slice(0, -1), `${first}/`, first.replace('validate', 'mutate')];
    const answers = Promise.all(near.map((path) => paths.endpointOf(path)));
    expect(await afterTheWait(answers)).toEqual(near.map(() => undefined));
  });

  test('are hidden in an error', () => {
    expect([first, mutate, '/validate', undefined].map(isSecretPath)).toEqual([true, true, false, false]);
    expect(hideSecretPaths(`Post "https://s${first}?timeout=5s", ${mutate}`)).toBe(
      'Post "https://s/validate/SECRET?timeout=5s", /mutate/SECRET',
    );
  });
});

describe('an app that knows its callers', () => {
  const review = reviewOf(pod('greedy', { volumes: ephemerals(3, { storageClassName: 'disks' }) }));
  function guarded() {
    const engine = engineOver([nodeTaking('a', 2), storageClass('disks')]);
    const [paths, secret, observe, countUnknown] = [new AcceptedPaths(), newSecretPath('validate'), vi.fn(), vi.fn()];
    paths.set('validate', [secret]);
    const app = createApp(engine, observe, { paths, countUnknown });
    const post = async (path, body) =>
      (await supertest(app).post(path).type('json').send(body).expect(200)).body.response;
    return { post, secret, observe, countUnknown, decide: vi.spyOn(engine, 'failingOpen') };
  }

  test('judges a review at the secret path', async () => {
    const { post, secret, observe, countUnknown } = guarded();
    expect(await post(`${secret}?timeout=5s`, review)).toMatchObject({ uid: 'review-1', allowed: false });
    expect([observe.mock.calls.length, countUnknown.mock.calls.length]).toEqual([1, 0]);
  });

  test('admits it unchecked anywhere else, and only counts it', async () => {
    const { post, observe, countUnknown, decide } = guarded();
    const answers = await Promise.all(['/', '/mutate', '/validate', '/%zz'].map((path) => post(path, review)));
    expect(answers).toEqual(Array(4).fill(answers[0]));
    expect(answers[0]).toMatchObject({ uid: 'review-1', allowed: true });
    expect(idsOf(answers[0].warnings)).toEqual(['stowage/unknown-caller']);
    expect(answers[0].warnings[0]).toContain(`${UNKNOWN_CALLER.text} ${UNKNOWN_CALLER.remedy}`);
    expect([decide, observe, countUnknown].map(({ mock }) => mock.calls.length)).toEqual([0, 0, 4]);
  });

  test("reads no more of an unknown caller's body than its start", async () => {
    const { post } = guarded();
    const notJson = `{"request":{"uid":"early",${'['.repeat(8 * 1024 * 1024)}`;
    expect(await post('/', notJson)).toMatchObject({ uid: 'early', allowed: true });
    expect(await post('/', `${' '.repeat(512)}{"uid":"late"}`)).toMatchObject({ uid: '', allowed: true });
  });
});
