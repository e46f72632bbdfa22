import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../webhook/client/client.js';
import { loadKubeconfig } from '../../webhook/client/kubeconfig.js';
import { LiveCluster } from '../../webhook/sources/live-cluster.js';
import { CLAIMS, NODES } from '../../webhook/view/index.js';
import { startCluster } from '../support/cluster.js';
import { refuseWith, startFaultyProxy } from '../support/faulty-proxy.js';
import { agentFor, postJson } from '../support/https.js';
import { shippedCredentials } from '../support/manifests.js';
import { byNodeName, claim, ephemerals, localClaim, node, nodeTaking, pod } from '../support/objects.js';
import { HOSTNAME, storageClass, termsOf, times } from '../support/objects.js';
import { OF_AUTOSCALERS } from '../support/autoscalers.js';
import { outputOf } from '../support/run.js';
import { eventually, startStowage } from '../support/stowage.js';
import { recordingLog } from '../support/tls.js';
import { reviewOf, webhookOver } from '../support/webhook.js';

const toPin = pod('p', { claims: ['data'] });
const toDeny = pod('p', { claims: ['data'], nodeName: 'b' });
// Each test's first denial must meet the fault, and not share the reads of the healthy one before it.
const QUICK = {
  shareConfirmationMs: 0,
  watchSeconds: 1,
  silenceMs: 1500,
  firstBackoffMs: 50,
  maxBackoffMs: 300,
  discoveryMs: 500,
};

let cluster, credentials;
beforeAll(async () => {
  cluster = await startCluster();
  credentials = await shippedCredentials(cluster);
  await cluster.apply([
    ...nodeTaking('a', 1),
    node('b'),
    storageClass('gp3'),
    ...localClaim('data', [byNodeName('a')]),
  ]);
});
afterAll(() => cluster?.stop());

describe('through a faulty connection', () => {
  let proxy, live, webhook, messages;
  const isHealthy = async () =>
    termsOf((await webhook.admit(toPin)).object) !== undefined && !(await webhook.admit(toDeny)).allowed;
  async function expectHandsOff(id) {
    for (const result of await Promise.all([webhook.admit(toPin), webhook.admit(toDeny)])) {
      expect(result).toMatchObject({ allowed: true, patch: [], ids: [id] });
    }
  }
  // A list of one object only asks for the newest version.
  const isListOf = (plural, { path, query, isWatch }) =>
    !isWatch && path.endsWith(`/${plural}`) && query.get('limit') !== '1';
  const listsOf = (plural) => proxy.requests.filter((request) => isListOf(plural, request));
  const expireWatchOnce = (plural) => {
    let isDone = false;
    return ({ path, isWatch }, res) =>
      !isDone && isWatch && path.endsWith(`/${plural}`) && (isDone = refuseWith(res, 410));
  };
  async function expectOnlyDenialsLapse(denied, reason) {
    await eventually(async () => (await webhook.admit(denied)).warnings[0]?.includes(reason));
    expect(await webhook.admit(denied)).toMatchObject({ allowed: true, ids: ['stowage/stale-view'] });
    expect(termsOf((await webhook.admit(toPin)).object)).toEqual([byNodeName('a')]);
  }

  async function connect(timing) {
    live?.stop();
    const recording = recordingLog();
    messages = recording.messages;
    live = new LiveCluster(new ApiClient(loadKubeconfig(proxy)), recording.log, timing);
    webhook = webhookOver([], {}, { source: live });
    await live.start();
    await eventually(isHealthy);
    proxy.requests.length = 0;
  }
  beforeAll(async () => {
    proxy = await startFaultyProxy(cluster, credentials);
    await connect({ ...QUICK, staleAfterMs: 600_000 });
  });
  afterEach(async () => {
    proxy.fault = undefined;
    await eventually(isHealthy);
    proxy.requests.length = 0;
  });
  afterAll(() => (live.stop(), proxy.stop()));

  test('a watch that is cut resumes where it was, with no list', async () => {
    proxy.fault = ({ isWatch }, res) => isWatch && refuseWith(res, 503);
    proxy.cutWatches();
    await cluster.apply([node('added-meanwhile')]);
    proxy.fault = undefined;
    await eventually(() => live.view.nodes.get('added-meanwhile'));
    expect(listsOf('nodes')).toEqual([]);
  });

  const expired = JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old resource version' } });
  test.each([
    ['a status', (res) => refuseWith(res, 410)],
    ['an event', (res) => !!res.end(`${expired}\n`)],
  ])('410 as %s leads to a list, which drops what was deleted meanwhile', async (_, expire) => {
    await cluster.apply([node('doomed')]);
    await eventually(() => live.view.nodes.get('doomed'));
    proxy.fault = ({ path, isWatch }, res) => isWatch && path.endsWith('/nodes') && expire(res);
    proxy.cutWatches();
    await cluster.api.request('DELETE', '/api/v1/nodes/doomed');
    await eventually(() => !live.view.nodes.get('doomed'));
    expect(listsOf('nodes').length).toBeGreaterThan(0);
  });

  test('429 leaves pods alone, and the watch is tried again', async () => {
    proxy.fault = (_, res) => refuseWith(res, 429, { 'retry-after': '1' });
    await expectHandsOff('stowage/unconfirmed');
    proxy.requests.length = 0;
    await eventually(() => proxy.requests.filter(({ path }) => path.endsWith('/nodes')).length >= 2);
    expect(listsOf('nodes')).toEqual([]);
  });

  test('429 is not retried while the server asks to wait', async () => {
    const refused = { nodes: 0, csinodes: 0 };
    proxy.fault = ({ path, isWatch }, res) => {
      const plural = path.split('/').at(-1);
      if (!isWatch || !(plural in refused)) return false;
      refused[plural]++;
      return refuseWith(res, 429, plural === 'nodes' ? { 'retry-after': '600' } : {});
    };
    await eventually(() => refused.nodes > 0);
    // A kind that was not asked to wait shows how often the usual backoff would have retried.
    refused.csinodes = 0;
    await eventually(() => refused.csinodes >= 10);
    expect(refused.nodes).toBe(1);

    // The wait outlasts the test, so the next one needs a new connection.
    proxy.fault = undefined;
    await connect({ ...QUICK, staleAfterMs: 600_000 });
  });

  test('a broken watch of nodes ends denials at once, and not pins', async () => {
    proxy.fault = ({ path, isWatch }, res) => isWatch && path.endsWith('/nodes') && refuseWith(res, 503);
    proxy.cutWatches();
    await expectOnlyDenialsLapse(toDeny, 'the watch of nodes has not caught up');
  });

  test('a node that cannot be read forbids denials until it is gone', async () => {
    const object = { metadata: { name: 'odd', resourceVersion: '1' }, spec: { taints: 'none' } };
    let held;
    proxy.fault = ({ path, isWatch }, res) => {
      if (held || !isWatch || !path.endsWith('/nodes')) return false;
      return (held = res).write(`${JSON.stringify({ type: 'ADDED', object })}\n`) || true;
    };
    await eventually(() => live.view.doubtAbout([NODES]));
    expect(live.view.doubtAbout([NODES]).reason).toBe('Node odd cannot be read');
    expect(await webhook.admit(toDeny)).toMatchObject({ allowed: true, ids: ['stowage/stale-view'] });
    // The relist does not find it.
    held.end(`${expired}\n`);
  });

  test('a watch from a version that a restored etcd does not have leads to a list', async () => {
    const ghost = { ...node('ghost'), metadata: { name: 'ghost', resourceVersion: '999999999' } };
    let isSent = false;
    proxy.fault = ({ path, isWatch }, res) => {
      if (isSent || !isWatch || !path.endsWith('/nodes')) return false;
      res.write(`${JSON.stringify({ type: 'ADDED', object: ghost })}\n`);
      return (isSent = !!setTimeout(() => res.end(), 1000));
    };
    await eventually(() => live.view.nodes.get('ghost'));
    await eventually(() => !live.view.nodes.get('ghost'));
    expect(proxy.requests.some(({ query }) => query.get('resourceVersion') === '999999999')).toBe(true);
  });

  test('a list that outlasts the watch history is not repeated', async () => {
    await cluster.apply([node('z-doomed')]);
    const expire = expireWatchOnce('nodes');
    let [isHeld, newestExpired] = [true, 0];
    proxy.fault = (request, res) => {
      const { path, query, isWatch } = request;
      if (isListOf('nodes', request)) {
        const token = query.get('continue')?.replace(/^(again)+/, '');
        query.set('limit', '2');
        if (!token) return false;
        // Each of these says that the token has expired, and offers another.
        const metadata = { continue: `again${query.get('continue')}` };
        const status = { 'content-type': 'application/json' };
        if (isHeld) return !!setTimeout(() => res.writeHead(410, status).end(JSON.stringify({ metadata })), 100);
        query.set('continue', token);
      }
      const isTooOld = isWatch && path.endsWith('/nodes') && Number(query.get('resourceVersion')) <= newestExpired;
      return expire(request, res) || (isTooOld && refuseWith(res, 410));
    };
    await eventually(() => listsOf('nodes').length > 1);
    await cluster.api.request('DELETE', '/api/v1/nodes/z-doomed');
    const { metadata } = await cluster.api.request('POST', '/api/v1/nodes', { body: node('born-meanwhile') });
    await eventually(() => live.view.nodes.get('born-meanwhile'));
    [isHeld, newestExpired] = [false, Number(metadata.resourceVersion) - 1];

    await eventually(() => live.view.doubtAbout([NODES]) === undefined);
    await eventually(() => proxy.requests.filter(({ path, isWatch }) => isWatch && path.endsWith('/nodes')).length > 4);
    expect(listsOf('nodes').filter(({ query }) => !query.has('continue'))).toHaveLength(1);
    expect(['z-doomed', 'born-meanwhile', 'b'].map((name) => !!live.view.nodes.get(name))).toEqual([false, true, true]);
  });

  test.each([
    ['forbidden', (res) => refuseWith(res, 403)],
    ['never answered', () => true],
  ])('while NodePools are %s, a new view is ready, and only the denials that need pools lapse', async (_, answer) => {
    const tooMany = pod('p', {
      volumes: ephemerals(2, { storageClassName: 'gp3' }),
      nodeSelector: { [HOSTNAME]: 'a' },
    });
    await eventually(async () => !(await webhook.admit(tooMany)).allowed);
    onTestFinished(() => connect({ ...QUICK, staleAfterMs: 600_000 }));
    proxy.fault = ({ path }, res) => path.startsWith('/apis/karpenter.sh') && answer(res);
    await connect({ ...QUICK, staleAfterMs: 600_000 });
    await expectOnlyDenialsLapse(tooMany, 'nodepools are not listed yet');
    expect(live.staleness()).toBeUndefined();
    expect((await webhook.admit({ ...tooMany, spec: { ...tooMany.spec, nodeName: 'a' } })).allowed).toBe(false);
  });

  test('reads that hang are given up at the deadline', async () => {
    proxy.fault = ({ isWatch }) => !isWatch;
    await expectHandsOff('stowage/unconfirmed');
    expect((await webhook.admit(toPin)).warnings[0]).toContain('no answer within 2 s');
  });

  describe('for longer than the view lasts', () => {
    beforeAll(() => connect({ ...QUICK, staleAfterMs: 3000 }));

    test.each([
      ['are open but silent', (res) => (res.flushHeaders(), true), 'went silent'],
      ['get no response', () => true, 'went silent'],
      ['end at once', (res) => !!res.end(), 'ended the watch early'],
      ['carry garbage', (res) => !!res.end('<html>\n'), 'JSON'],
    ])('watches that %s make the view stale, and it says why', async (_, misbehave, reason) => {
      proxy.fault = ({ isWatch }, res) => isWatch && misbehave(res);
      proxy.freezeWatches();
      await eventually(() => live.staleness()?.includes(reason));
      await expectHandsOff('stowage/stale-view');
      expect(messages).toContain('lost the watch; retrying');
    });

    test.each([
      ['pods', 'usable', undefined],
      ['nodes', 'stale', expect.stringContaining('no news of nodes')],
    ])('a relist of %s leaves the view %s', async (plural, _, staleness) => {
      const neverLast = JSON.stringify({ items: [], metadata: { continue: 'more' } });
      proxy.fault = ({ path, isWatch }, res) => {
        if (!path.endsWith(`/${plural}`)) return false;
        return isWatch ? refuseWith(res, 410) : !!setTimeout(() => res.end(neverLast), 200);
      };
      proxy.cutWatches();
      await eventually(() => listsOf(plural).length > 20);
      expect(live.staleness()).toEqual(staleness);
    });
  });

  describe('with the view frozen, but not yet stale', () => {
    beforeAll(async () => {
      await connect({ watchSeconds: 300, staleAfterMs: 600_000, confirmMs: 30_000 });
      proxy.freezeWatches();
    });

    test('a claim made just before its pod is read live, and pinned to', async () => {
      await cluster.apply(localClaim('new', [byNodeName('b')]));
      expect(termsOf((await webhook.admit(pod('p', { claims: ['new'] }))).object)).toEqual([byNodeName('b')]);
      expect(live.view.get(CLAIMS, 'new', 'default')).toBeUndefined();
    });

    test('a thousand claims cost one list, and a claim name never changes the path', async () => {
      await cluster.apply([claim('c7')]);
      const { warnings } = await webhook.validate(pod('p', { claims: times(1000, (i) => `c${i}`) }));
      expect(warnings.join()).toContain('and 997 more do not exist.');
      await webhook.validate(pod('p', { claims: ['..', '../secrets/x', ''] }));
      const reads = proxy.requests.filter(({ path }) => !OF_AUTOSCALERS.test(path));
      expect(reads.map(({ path }) => path)).toEqual(['/api/v1/namespaces/default/persistentvolumeclaims']);
    });
  });
});

describe('the server', () => {
  async function serve(options?) {
    const stowage = await startStowage(['--kubeconfig', credentials], options);
    onTestFinished(() => stowage.stop());
    const agent = agentFor(stowage);
    const validate = async () =>
      JSON.parse((await postJson(agent, `${stowage.url}/validate`, reviewOf(toDeny))).text).response;
    return { ...stowage, validate };
  }

  test('with a permission missing is unready, says which, and recovers when it is granted', async () => {
    const role = await cluster.get('clusterrole', 'stowage');
    const rules = role.rules.filter(({ resources }) => !resources.includes('volumeattachments'));
    const setRules = (rules) =>
      outputOf(cluster.kubectl(['patch', 'clusterrole', 'stowage', '-p', JSON.stringify({ rules })]));
    await setRules(rules);
    const stowage = await serve({ waitUntilReady: false });
    await eventually(async () =>
      (await stowage.ops('/readyz')).text.includes('cannot list resource "volumeattachments"'),
    );
    expect([(await stowage.ops('/readyz')).status, (await stowage.ops('/healthz')).status]).toEqual([503, 200]);
    expect(await stowage.validate()).toMatchObject({
      allowed: true,
      auditAnnotations: { 'stowage.stale-view': 'unchecked' },
    });
    await setRules(role.rules);
    await eventually(async () => (await stowage.ops('/readyz')).status === 200);
    expect((await stowage.validate()).allowed).toBe(false);
  });

  test('outlives an API server outage, stays healthy, denies nothing meanwhile, and recovers', async () => {
    const running = await serve();
    await cluster.stopApiServer();
    const startedDuringIt = await serve({ waitUntilReady: false });
    expect(await running.validate()).toMatchObject({
      allowed: true,
      warnings: [expect.stringContaining('not checked')],
    });
    const probes = [
      running.ops('/healthz'),
      running.ops('/readyz'),
      startedDuringIt.ops('/healthz'),
      startedDuringIt.ops('/readyz'),
    ];
    expect((await Promise.all(probes)).map(({ status }) => status)).toEqual([200, 200, 200, 503]);

    await cluster.startApiServer();
    for (const stowage of [running, startedDuringIt]) await eventually(async () => !(await stowage.validate()).allowed);
    await eventually(() => running.logs.some(({ msg, kind }) => msg.startsWith('back in contact') && kind === 'Node'));
  });
});
