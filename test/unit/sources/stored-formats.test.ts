import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readKeyring, writeKeyring } from '../../../certs/keyring.js';
import { DEFAULT_SCHEDULE, renew } from '../../../certs/renewal.js';
import { runCheck } from '../../../webhook/commands/check/index.js';
import { explainTarget } from '../../../webhook/commands/explain/index.js';
import { auditSource } from '../../../webhook/commands/report.js';
import { formatJson } from '../../../webhook/outputs/check/json.js';
import { auditAsJson } from '../../../webhook/outputs/report.js';
import { RULES } from '../../../webhook/rules/index.js';
import { loadConfig } from '../../../webhook/sources/config-file.js';
import { Snapshot, withSource } from '../../../webhook/sources/index.js';
import { parseObjects } from '../../support/manifests.js';
import { CINDER, claim, csiNode, EBS, ephemerals, freeVolume, node, pod, storageClass } from '../../support/objects.js';
import { asJson, recordOf, webhookOver } from '../../support/webhook.js';
import { fileOf, folderOf } from '../../support/commands.js';

const stored = (path) => join('test/stored', path);
const read = (path) => readFileSync(stored(path), 'utf8');
const report = async (options) => auditAsJson(await withSource(options, auditSource));
const check = async (paths, options) => JSON.parse(formatJson(await runCheck(paths, options)));

function expectRecordIsRead(object) {
  const { version, ...entries } = recordOf(object);
  const found = RULES.map(({ name, record }) => [name, record?.entry.read(object)]);
  expect(Object.fromEntries(found)).toEqual(entries);
}

describe('what 0.1.0 stored:', () => {
  const config = stored('0.1.0/config.yaml');

  test('a config with every key', async () => {
    const { ownership, ...rest } = parse(read('0.1.0/config.yaml'));
    expect(await loadConfig(config, {})).toMatchObject({
      ...rest,
      ownership: { ...ownership, hugeVolumeSize: 10 * 2 ** 30 },
    });
  });

  test.each(['yaml', 'json'])(
    'a snapshot in %s gives the verdicts that it gave, and none from what it lacks',
    async (format) => {
      const cluster = stored(`0.1.0/snapshot.${format}`);
      const { results } = await check(['examples/manifests'], { cluster });
      expect(results.map(({ findings }) => findings.map(({ id }) => id).join())).toEqual([
        'ownership/on-root-mismatch',
        'local-volume/pinned',
        'attach-limit/steered',
        'attach-limit/steered,data/not-mounted',
      ]);
      expect(await report({ cluster, config })).toMatchObject({
        nodeCount: 4,
        podsWithVolumes: 4,
        mismatches: [],
        leftoverAttachments: [{ name: 'leftover' }],
      });
    },
  );

  const [capped, ...pods] = parseObjects(read('0.1.0/patched.yaml'));
  const cluster = parse(read('0.1.0/snapshot.yaml')).items.filter(
    ({ kind }) => kind !== 'Pod' && kind !== 'StatefulSet',
  );
  const webhook = (settings) =>
    webhookOver(cluster, settings, { env: { STOWAGE_IMAGE: 'registry.example.com/stowage:0.1.0' } });

  test.each([capped, ...pods])('the patch record of $metadata.name is read whole', expectRecordIsRead);

  test.each(pods)('pod $metadata.name is not patched twice when it is restored', async (object) => {
    const { allowed, ids, object: restored } = await webhook().admit(object);
    expect([allowed, ids, restored.spec.affinity]).toEqual([true, [], object.spec.affinity]);
    expect([restored.spec.securityContext, restored.spec.initContainers?.length]).toEqual([
      object.spec.securityContext,
      object.spec.initContainers?.length,
    ]);
  });

  test("a cap holds through the kubelet's next write", async () => {
    const rewritten = { ...capped, spec: csiNode('cinder', { [CINDER]: 256 }).spec };
    const { object } = await webhook(parse(read('0.1.0/config.yaml'))).admit(rewritten, { oldObject: capped });
    expect([object.spec.drivers[0].allocatable.count, recordOf(object)]).toEqual([25, recordOf(capped)]);
  });

  // A repository holds no private key, so openssl makes a Secret of that release's layout, which 0.2.0 kept.
  test('a certificate Secret is used as it is', async () => {
    const [cwd, host] = [folderOf({}), 'stowage.stowage.svc'];
    const issue = (name, days, ...args) =>
      execFileSync(
        'openssl',
        [
          'req',
          '-x509',
          '-newkey',
          'rsa:2048',
          '-nodes',
          '-keyout',
          `${name}.key`,
          '-out',
          `${name}.crt`,
          '-days',
          days,
          ...args,
        ],
        { cwd, stdio: 'pipe' },
      );
    issue('ca', '3650', '-subj', '/CN=Stowage CA 0a1b2c3d', '-addext', 'keyUsage=critical,keyCertSign');
    const extensions = [
      'basicConstraints=critical,CA:false',
      'extendedKeyUsage=serverAuth',
      `subjectAltName=DNS:${host}`,
    ];
    issue(
      'tls',
      '365',
      '-subj',
      '/CN=Stowage',
      '-CA',
      'ca.crt',
      '-CAkey',
      'ca.key',
      ...extensions.flatMap((each) => ['-addext', each]),
    );
    const data = Object.fromEntries(
      ['ca.crt', 'ca.key', 'tls.crt', 'tls.key'].map((name) => [name, readFileSync(join(cwd, name), 'base64')]),
    );

    const now = Date.now();
    const circumstances = {
      host,
      schedule: DEFAULT_SCHEDULE,
      now,
      serverPast: now,
      publishedMs: () => 0,
      issuerUnchangedMs: 0,
    };
    const { keyring, steps } = await renew(readKeyring(data, host, now), circumstances);

    expect([steps, writeKeyring(keyring)]).toEqual([[], data]);
  });
});

describe('what 0.2.0 stored:', () => {
  const cluster = stored('0.2.0/snapshot.json');

  test('a config with every key', async () => {
    const { ownership, pools, ...rest } = parse(read('0.2.0/config.yaml'));
    const config = await loadConfig(stored('0.2.0/config.yaml'), {});
    expect(config).toMatchObject({ ...rest, ownership: { ...ownership, hugeVolumeSize: 10 * 2 ** 30 } });
    expect(config.pools).toMatchObject(pools.map(({ taints, limits }) => ({ taints, limits })));
  });

  const { items: patched } = parse(read('0.2.0/patched.yaml'));
  test.each(patched)('the patch record of $kind $metadata.name is read whole', expectRecordIsRead);

  test('a snapshot in YAML, with a declared cap, a learned cap and pinned pods', async () => {
    const options = { cluster: stored('0.2.0/snapshot.yaml') };
    const { learnedLimits, mismatches, basis } = await report(options);
    expect(learnedLimits).toMatchObject([{ node: 'full', driver: EBS, limit: 2, isCapped: true }]);
    expect([mismatches, basis.config]).toEqual([[], expect.stringContaining('stowage/stowage')]);
    const { accounts } = await explainTarget('pod/waiting', options);
    expect(accounts).toMatchObject([{ cause: { id: 'local-volume/node-unavailable' } }]);
  });

  test("a snapshot, with its date and the installed webhook's limit", async () => {
    const { results, basis } = await check([fileOf([pod('large', { volumes: ephemerals(23) })])], { cluster });
    expect(results[0].message).toContain('at most 22');
    expect(basis).toMatchObject({ cluster: 'lab', takenAt: expect.stringMatching(/^2026-12-31T/) });
  });

  test('a snapshot whose date another tool has rewritten', async () => {
    const saved = fileOf(read('0.2.0/snapshot.json').replace('T22:56:09.915Z', ' 23:56:09.915000+01:00'));
    const { takenAt } = (await withSource({ cluster: saved }, auditSource)).basis;
    expect(Date.parse(takenAt)).toBe(Date.parse('2026-12-31T22:56:09.915Z'));
  });

  test('a learned limit', async () => {
    expect((await report({ cluster })).learnedLimits).toMatchObject([{ node: 'node-a', driver: EBS, limit: 20 }]);
  });

  test('a snapshot of a later format is refused by name', async () => {
    const later = fileOf(read('0.2.0/snapshot.json').replace('stowage.dev/v2', 'stowage.dev/v3'));
    await expect(withSource({ cluster: later }, auditSource)).rejects.toThrow('needs a newer Stowage');
  });
});

describe('a field that an older snapshot lacks gives no finding:', () => {
  const gold = claim('data', { storageClassName: 'static', selector: { matchLabels: { tier: 'gold' } } });
  const offered = [
    storageClass('static', 'kubernetes.io/no-provisioner'),
    freeVolume('pv', { storageClassName: 'static', persistentVolumeReclaimPolicy: undefined }),
  ];
  const block = claim('data', { storageClassName: 'azure', accessModes: ['ReadWriteMany'], volumeMode: 'Block' });
  const azure = storageClass('azure', 'disk.csi.azure.com');

  function fileWith(release, objects) {
    if (release === 'a file of documents') return fileOf([node('a'), objects]);
    if (release === 'this release') {
      const snapshot = new Snapshot('json');
      for (const object of asJson([node('a'), objects].flat())) snapshot.add(object);
      return fileOf(snapshot.lines({ takenAt: new Date().toISOString(), unread: [] }).join('\n'));
    }
    const list = JSON.parse(read(`${release}/snapshot.json`));
    return fileOf(JSON.stringify({ ...list, items: list.items.concat(objects) }));
  }
  const idsOf = async (release, objects, manifests) =>
    (await check([fileOf(manifests)], { cluster: fileWith(release, objects) })).results.flatMap(({ findings }) =>
      findings.map(({ id }) => id),
    );

  test.each([
    ['0.1.0', [], []],
    ['0.2.0', ['claim/no-volume'], []],
    ['this release', ['claim/no-volume'], ['claim/access-mode']],
    ['a file of documents', ['claim/no-volume'], ['claim/access-mode']],
  ])("%s, of a volume's labels and a class's maxShares", async (release, ofLabels, ofMaxShares) => {
    expect(await idsOf(release, offered, [gold])).toEqual(ofLabels);
    expect(await idsOf(release, azure, [block])).toEqual(ofMaxShares);
  });

  test('but a manifest is whole beside any snapshot', async () => {
    expect(await idsOf('0.1.0', [], [offered, gold])).toEqual(['claim/no-volume']);
    expect(await idsOf('0.1.0', azure, [azure, block])).toEqual(['claim/access-mode']);
  });
});
