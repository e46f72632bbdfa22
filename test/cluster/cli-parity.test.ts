import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { startCluster, type Cluster } from '../support/cluster.js';
import { SHOWN_COMMANDS } from '../support/docs.js';
import { parseObjects, registerWebhooks, shippedCredentials } from '../support/manifests.js';
import { claim, definitionOf, nodePool, times, workload } from '../support/objects.js';
import { outputOf, repository, run } from '../support/run.js';
import { eventually, startStowage, STOWAGE } from '../support/stowage.js';
import { applyPatch } from '../support/webhook.js';
import { removals } from './cli/removed-fields.js';
import { CLUSTER, CONFIG, SCENARIOS, violating } from './cli/scenarios.js';

const EXAMPLES = readdirSync(join(repository, 'examples/manifests')).map((name) => `examples/manifests/${name}`);

let cluster: Cluster;
let server;
let live, offline, manifests, results;

const stowage = (...args) => run([...STOWAGE, ...args]);
const check = async (...args) => JSON.parse((await stowage('check', '-o', 'json', ...args)).stdout).results;
const objectIn = (file) => parseObjects(readFileSync(file, 'utf8'))[0];
const fileNameOf = (name) => `${name.replaceAll(' ', '-')}.json`;

function write(name, content) {
  writeFileSync(join(cluster.dir, name), typeof content === 'string' ? content : JSON.stringify(content));
  return join(cluster.dir, name);
}

beforeAll(async () => {
  cluster = await startCluster();
  await outputOf(cluster.kubectl(['apply', '-f', 'examples/cluster.yaml']));
  await cluster.apply(CLUSTER);
  await eventually(() => cluster.get('-n', 'restricted', 'serviceaccount', 'default'));
  // The volume controller is the last to change anything that a snapshot shows.
  await eventually(async () => (await cluster.get('pv')).items.every(({ status }) => status.phase !== 'Pending'));
  await eventually(async () => (await cluster.get('pv', 'nvme-on-node-b')).status.phase === 'Bound');

  const kubeconfig = ['--kubeconfig', cluster.kubeconfig];
  server = await startStowage(kubeconfig, { config: CONFIG, env: { STOWAGE_IMAGE: 'registry.example.com/stowage' } });
  await registerWebhooks(cluster, { ...server, failurePolicy: 'Fail' });

  const config = ['--config', write('stowage.json', CONFIG)];
  live = [...kubeconfig, ...config];
  offline = [
    '--cluster',
    write('snapshot.yaml', await outputOf(stowage('snapshot', '-o', 'yaml', ...kubeconfig))),
    ...config,
  ];
  manifests = [...EXAMPLES, ...SCENARIOS.map(([name, manifest]) => write(fileNameOf(name), manifest))];
  results = await check(...manifests, ...offline);
});

afterAll(async () => {
  await server?.stop();
  await cluster?.stop();
});

async function dryRun(file) {
  const { code, stdout, stderr } = await cluster.kubectl(['apply', '--dry-run=server', '-o', 'json', '-f', file]);
  return {
    verdict: code === 0 ? 'admitted' : 'denied',
    message: /denied the request: (.*)/.exec(stderr)?.[1] ?? (code === 0 ? undefined : stderr),
    warnings: Array.from(stderr.matchAll(/^Warning: (.*\])$/gm), ([, warning]) => warning),
    object: code === 0 ? JSON.parse(stdout) : undefined,
  };
}

/** The fields that Stowage patches. The API server fills in an empty securityContext. */
const patchable = ({ metadata, spec }) => ({
  record: metadata.annotations?.['stowage.dev/patched'],
  affinity: spec.affinity,
  securityContext: spec.securityContext ?? {},
  sidecars: spec.initContainers?.map(({ name, command, args }) => ({ name, command, args })),
});

async function expectParity(file) {
  const { verdict, message, warnings, patch = [], findings } = results.find((result) => result.file === file);
  const { object, ...answer } = await dryRun(file);
  expect({ verdict, message, warnings }).toEqual(answer);
  if (object) expect(patchable(applyPatch(objectIn(file), patch))).toEqual(patchable(object));
  return [verdict, ...findings.map(({ id }) => id)].join(' ');
}

it.each(SHOWN_COMMANDS.filter(({ command }) => command.startsWith('kubectl ')))(
  '$page shows what $command prints',
  async ({ command, shown }) => {
    const { stdout, stderr } = await cluster.run(['sh', '-c', command]);
    expect(stderr + stdout).toMatch(shown);
  },
);

describe('check on a snapshot agrees with a server dry run', () => {
  it.each(EXAMPLES)('on %s', async (file) => expect(await expectParity(file)).toContain('/'));
  it.each(SCENARIOS)('on %s', async (name, _, expected) => {
    expect(await expectParity(join(cluster.dir, fileNameOf(name)))).toBe(expected);
  });

  it('on a scale-down, but warns where the webhook is not even called', async () => {
    const file = write('scale-down.json', violating(2));
    expect(await dryRun(file)).toMatchObject({ verdict: 'admitted', warnings: [] });
    expect(await check(file, ...offline)).toMatchObject([{ verdict: 'admitted', findings: [{ effect: 'warned' }] }]);
  });

  it('except on claims that only the manifests hold', async () => {
    const claims = times(30, (n) => `new-${n}`);
    const items = [...claims.map((name) => claim(name)), workload('Deployment', 'hungry', { pod: { claims } })];
    const file = write('new-claims.json', { apiVersion: 'v1', kind: 'List', items });
    const { message } = (await check(file, ...offline)).at(-1);
    expect(message).toContain('needs 30 ebs.csi.aws.com volumes on one node');
    const { verdict, warnings } = await dryRun(file);
    expect([verdict, warnings[0]]).toEqual([
      'admitted',
      expect.stringMatching(/30 of its claims are missing, and would not fit/),
    ]);
  });
});

describe('every source gives the same answer', () => {
  it('the live cluster', async () => {
    expect(await check(...manifests, ...live)).toEqual(results);
    const [fromCluster, fromSnapshot] = await Promise.all(
      [live, offline].map((flags) => outputOf(stowage('report', ...flags))),
    );
    const withoutBasis = (text) => text.replace(/ (Cluster: |Snapshot of ).*/, '').replace(/\b\d+[sm]\b/g, 'AGE');
    expect(withoutBasis(fromCluster)).toBe(withoutBasis(fromSnapshot));
    expect(fromCluster).toContain('crowded-a: leftover');
  });

  it.each(['yaml', 'json'])('kubectl get -o %s', async (format) => {
    const kinds = 'ns,nodes,csinodes,csidrivers,sc,pv,pvc,volumeattachments,pods,deployments';
    const dump = write(`dump.${format}`, await outputOf(cluster.kubectl(['get', kinds, '-A', '-o', format])));
    expect(await check(...manifests, ...offline.with(1, dump))).toEqual(results);
  });
});

it("takes the namespace from the kubeconfig's context, unless -n names one", async () => {
  const kubeconfig = ['--kubeconfig', write('in-trial', readFileSync(cluster.kubeconfig, 'utf8'))];
  await outputOf(cluster.kubectl([...kubeconfig, 'config', 'set-context', '--current', '--namespace', 'trial']));
  const checking = (...flags) => check('examples/manifests/too-many-claims.yaml', ...kubeconfig, ...flags);
  expect(await checking()).toMatchObject([{ namespace: 'trial', verdict: 'admitted' }]);
  expect(await checking('-n', 'default')).toMatchObject([{ namespace: 'default', verdict: 'denied' }]);
});

it("takes the same snapshot again, and one without workloads under the webhook's own rights", async () => {
  const first = readFileSync(offline[1], 'utf8');
  // Events keep coming.
  const undated = (text) =>
    text.replace(/takenAt: .*/, '').replace(/^- apiVersion: v1\n {2}involvedObject:\n( {2}.*\n)*/gm, '');
  expect(undated(await outputOf(stowage('snapshot', '-o', 'yaml', '--kubeconfig', cluster.kubeconfig)))).toBe(
    undated(first),
  );
  const { code, stdout, stderr } = await stowage(
    'snapshot',
    '-o',
    'yaml',
    '--kubeconfig',
    await shippedCredentials(cluster),
  );
  expect([code, stderr]).toEqual([0, expect.stringMatching(/no permission to list .*deployments\.apps/)]);
  expect([first, stdout].map((text) => text.includes('kind: Deployment'))).toEqual([true, false]);
});

it('prints no part of a snapshot that it may not read in full', async () => {
  const kubeconfig = ['--kubeconfig', write('nobody', readFileSync(cluster.kubeconfig, 'utf8'))];
  await outputOf(cluster.kubectl(['create', 'clusterrole', 'some', '--verb=list', '--resource=namespaces']));
  await outputOf(
    cluster.kubectl(['create', 'clusterrolebinding', 'some', '--clusterrole=some', '--serviceaccount=default:default']),
  );
  const token = (await outputOf(cluster.kubectl(['create', 'token', 'default']))).trim();
  await outputOf(cluster.kubectl([...kubeconfig, 'config', 'set-credentials', 'admin', '--token', token]));
  const stderr = expect.stringMatching(/cannot read the cluster's \w+ objects: .* 403 /);
  expect(await stowage('snapshot', ...kubeconfig)).toEqual({ code: 2, stdout: '', stderr });
});

it('reads with the rights of an impersonated group, as kubectl does', async () => {
  const config = parse(readFileSync(cluster.kubeconfig, 'utf8'));
  Object.assign(config.users[0].user, { as: 'ann', 'as-groups': ['system:masters'] });
  const kubeconfig = ['--kubeconfig', write('as-ann', config)];
  const whoami = await outputOf(cluster.kubectl([...kubeconfig, 'auth', 'whoami', '-o', 'json']));
  expect(JSON.parse(whoami).status.userInfo.username).toBe('ann');
  expect(await outputOf(stowage('snapshot', '-o', 'yaml', ...kubeconfig))).toContain('kind: Node');
});

// Last, since it changes the cluster.
it('drops the fields that client-side and server-side apply remove, and no others, from every source', async () => {
  const listOf = (items) => ({ apiVersion: 'v1', kind: 'List', items });
  const ways = [
    { ...removals('client'), flags: [] },
    { ...removals('server'), flags: ['--server-side'] },
  ];
  const apply = (items, flags) =>
    cluster.kubectl(['apply', '-f', '-', ...flags], { input: JSON.stringify(listOf(items)) });
  await cluster.apply([definitionOf(nodePool('any', []))]);
  await outputOf(cluster.kubectl(['wait', '--for=condition=Established', 'crd/nodepools.karpenter.sh']));
  for (const { before, edits, flags } of ways) {
    await outputOf(apply(before, flags));
    for (const edit of edits) await outputOf(cluster.kubectl(edit));
  }
  await eventually(async () =>
    (await cluster.get('pvc', 'client-data', 'server-data')).items.every(({ spec }) => spec.volumeName),
  );
  const kinds = 'ns,nodes,csinodes,csidrivers,sc,pv,pvc,deployments,nodepools';
  const files = await Promise.all([
    outputOf(stowage('snapshot', '--kubeconfig', cluster.kubeconfig)),
    outputOf(cluster.kubectl(['get', kinds, '-A', '-o', 'json', '--show-managed-fields'])),
  ]);
  const change = write('change.json', listOf(ways.flatMap(({ changed, judged }) => [...changed, ...judged])));
  const expected = Object.assign({}, ...ways.map(({ verdicts }) => verdicts));

  for (const source of [live, ...files.map((text, index) => offline.with(1, write(`before-${index}`, text)))]) {
    const deployments = (await check(change, ...source)).filter(({ kind }) => kind === 'Deployment');
    expect(Object.fromEntries(deployments.map(({ name, verdict }) => [name, verdict]))).toEqual(expected);
  }

  for (const { changed, judged, flags, verdicts } of ways) {
    await outputOf(apply(changed, flags));
    const byServer = async () => {
      const { stdout, stderr } = await apply(judged, [...flags, '--dry-run=server', '-o', 'name']);
      const names = judged.map(({ metadata }) => metadata.name);
      const admitted = names.filter((name) => stdout.includes(`/${name}\n`));
      expect(stderr.match(/denied the request/g) ?? []).toHaveLength(names.length - admitted.length);
      return Object.fromEntries(names.map((name) => [name, admitted.includes(name) ? 'admitted' : 'denied']));
    };
    await expect.poll(byServer, { timeout: 60_000 }).toEqual(verdicts);
  }
});
