import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { agentFor, postJson } from '../../support/https.js';
import { ephemerals, notIn, pod, requiring, term, times } from '../../support/objects.js';
import { outputOf, repository, run } from '../../support/run.js';
import { eventually, startStowage, STOWAGE } from '../../support/stowage.js';
import { reviewOf } from '../../support/webhook.js';

const EXAMPLE = ['--cluster', join(repository, 'examples/cluster.yaml')];

describe('a running server', () => {
  let stowage, agent;
  const validate = (object) => postJson(agent, `${stowage.url}/validate`, reviewOf(object));
  beforeAll(async () => {
    stowage = await startStowage(EXAMPLE);
    agent = agentFor(stowage);
    const containers = [{ name: 'app', env: [{ name: 'PASSWORD', value: 'hunter2' }] }];
    await validate(pod('quiet'));
    await validate(pod('loud\n"', { volumes: ephemerals(30), containers }));
  });
  afterAll(() => stowage.stop('SIGKILL'));

  test('logs one line for a review with a finding, with no pod contents', async () => {
    await eventually(() => stowage.logs.some(({ msg }) => msg === 'review'));
    expect(stowage.logs.filter(({ msg }) => msg === 'review')).toEqual([
      {
        level: 'info',
        time: expect.any(String),
        msg: 'review',
        hook: 'validate',
        uid: 'review-1',
        operation: 'CREATE',
        kind: 'Pod',
        namespace: 'default',
        name: 'loud\n"',
        dryRun: false,
        findings: [{ id: 'attach-limit/exceeded', result: 'denied', message: expect.stringContaining('needs 30') }],
      },
    ]);
  });

  test('counts reviews, findings and attach slots', async () => {
    expect((await stowage.ops('/metrics')).text.split('\n')).toEqual(
      expect.arrayContaining([
        'stowage_reviews_total{hook="validate",kind="Pod",result="allowed"} 1',
        'stowage_reviews_total{hook="validate",kind="Pod",result="denied"} 1',
        'stowage_findings_total{rule="attach-limit",id="attach-limit/exceeded",result="denied"} 1',
        'stowage_review_duration_seconds_count{hook="validate"} 2',
        'stowage_attach_slots_used{node="node-c",driver="ebs.csi.aws.com"} 0',
        'stowage_attach_slots_limit{node="node-c",driver="ebs.csi.aws.com"} 2',
        'stowage_cache_stale 0',
        expect.stringMatching(/^stowage_certificate_expiry_timestamp_seconds [1-9]\d{9}$/),
      ]),
    );
  });

  test.each(['manifests/chart/files/alerts.yaml', 'manifests/chart/files/dashboard.json', 'docs/tasks/monitor.md'])(
    '%s names only metrics that exist',
    async (file) => {
      const types = [...(await stowage.ops('/metrics')).text.matchAll(/^# TYPE (\S+) (\S+)/gm)];
      const existing = types.flatMap(([, name, type]) => (type === 'histogram' ? [name, `${name}_bucket`] : name));
      const named = readFileSync(join(repository, file), 'utf8').match(/\b(stowage|process|nodejs)_\w+/g);
      expect(named.length).toBeGreaterThan(file.endsWith('.md') ? 1 : 5);
      expect(named.filter((name) => !existing.includes(name))).toEqual([]);
    },
  );

  test('survives clients that speak no TLS or hang up', async () => {
    const socket = connect(new URL(stowage.url).port, '127.0.0.1').on('error', () => {});
    await once(socket.end('GET / HTTP/1.1\r\n\r\n').resume(), 'close');
    expect((await postJson(agent, `${stowage.url}/mutate`, '{"request"')).status).toBe(400);
    expect((await validate(pod('p'))).status).toBe(200);
  });

  test("keeps idle connections for longer than the API server's 90 s", async () => {
    expect((await validate(pod('p'))).headers['keep-alive']).toBe('timeout=120');
  });

  test('on SIGTERM turns unready, keeps answering while it hands its connections off, and exits cleanly', async () => {
    const exitCode = stowage.stop('SIGTERM');
    await eventually(async () => (await stowage.ops('/readyz')).text === 'shutting down\n');
    expect((await stowage.ops('/healthz')).status).toBe(200);
    expect(await validate(pod('p'))).toMatchObject({ status: 200, headers: { connection: 'close' } });
    expect((await validate(pod('p'))).status).toBe(200);
    expect(await exitCode).toBe(0);
  });
});

test.each([
  [['KUBE_MAX_PD_VOLS=lots'], EXAMPLE, 'KUBE_MAX_PD_VOLS: must be a whole number'],
  [[], [...EXAMPLE, '--config', 'package.json'], 'name: unknown key; allowed: mode,'],
  [[], [...EXAMPLE, '--port', '99999'], 'Expected a port'],
  [[], [...EXAMPLE, '--context', 'x'], 'cannot be used with'],
  [['KUBECONFIG=/no/such/file', 'KUBERNETES_SERVICE_HOST='], [], 'no cluster to read'],
])('start-up stops on %j %j', async (env, flags, message) => {
  const { code, stderr } = await run(['env', ...env, ...STOWAGE, 'serve', '--ops-port', '0', ...flags]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test('the commands that `npm start` prints show a denial and each kind of patch', async () => {
  const demo = spawn(process.execPath, ['dist/webhook/cli/demo.js', '--port', '0', '--ops-port', '0'], {
    cwd: repository,
  });
  onTestFinished(() => void demo.kill('SIGINT'));
  let printed = '';
  demo.stdout.on('data', (chunk) => (printed += chunk));
  await eventually(() => printed.includes('Ctrl-C'));
  expect(printed).toContain('EXAMPLE cluster');
  const commands = printed.split('\n\n').filter((paragraph) => paragraph.startsWith('# '));
  const shown = await Promise.all(commands.map((command) => outputOf(run(['sh', '-c', command]))));
  expect(shown).toEqual(
    ['needs 30 ebs.csi.aws.com volumes', '"NotIn"', '"matchFields"', '"OnRootMismatch"'].map((part) =>
      expect.stringContaining(part),
    ),
  );
});

test('loses no large review that follows a large answer at once', async () => {
  const stowage = await startStowage(EXAMPLE, { keepLogs: false });
  onTestFinished(() => stowage.stop());
  const affinity = requiring(...times(255, (i) => term(notIn('pool', `other-${i}`))));
  const body = JSON.stringify(
    reviewOf(pod('p', { volumes: ephemerals(4), affinity, controller: { kind: 'Job', name: 'j' } })),
  );
  const agent = agentFor(stowage, { maxSockets: 1 });
  const answers = await Promise.all(times(300, () => postJson(agent, `${stowage.url}/mutate`, body)));
  expect(answers.filter(({ status, text }) => status === 200 && text.length > 64 * 1024)).toHaveLength(300);
});
