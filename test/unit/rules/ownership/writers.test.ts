import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { WRITERS } from '../../../../webhook/rules/index.js';
import { writeHistoryOf } from '../../../../webhook/rules/ownership/write-history.js';
import { formatWriters } from '../../../../webhook/rules/ownership/writer-record.js';
import { CLAIMS, PODS, VOLUMES } from '../../../../webhook/view/index.js';
import {
  boundClaim,
  claim,
  csiDriver,
  EBS,
  ephemeral,
  namespace,
  node,
  storageClass,
  workload,
} from '../../../support/objects.js';
import { fill } from '../../../support/webhook.js';
import { asyncPod, containerWith, groupPod, HUGE, ownershipWarnings, sidecarOf, webhook } from './support.js';

const APP = { runAsUser: 1000, fsGroup: 2000 };
const ROOT = { runAsUser: 0, fsGroup: undefined };
const SOURCE = { dataSource: { kind: 'VolumeSnapshot', name: 'nightly' } };
const restored = [HUGE[0], { ...HUGE[1], spec: { ...HUGE[1].spec, ...SOURCE } }];

function onNode(name, securityContext, { phase = 'Running', ...options } = {}) {
  const pod = groupPod({ securityContext, nodeName: 'a', ...options });
  return { ...pod, metadata: { ...pod.metadata, name, uid: name }, status: { phase } };
}

/** Each step takes a minute. A pod is created, is given its node, and then runs. */
function cluster(objects?) {
  const { view, admit } = webhook(objects);
  view.takenAt = Date.parse('2026-01-01T00:00:00Z');
  const later = () => new Date((view.takenAt += 60_000)).toISOString();
  return {
    view,
    admit,
    later,
    start(name, securityContext, options?) {
      const { metadata, spec, status } = onNode(name, securityContext, options);
      const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, creationTimestamp: later() }, spec };
      fill(view, [{ ...pod, spec: { ...spec, nodeName: undefined } }, pod, { ...pod, status }]);
      return { ...pod, status };
    },
    end: (name) => (later(), view.table(PODS).delete(`default/${name}`)),
    skipsWalk: async (options?) =>
      (await admit(groupPod({ securityContext: APP, ...options }))).object.spec.securityContext.fsGroupChangePolicy ===
      'OnRootMismatch',
    /** The volume with the annotation that a replica would store now. */
    stored() {
      const history = writeHistoryOf(view.get(CLAIMS, 'data', 'default'), view.get(VOLUMES, 'pv-data'), view);
      return { ...HUGE[0], metadata: { name: 'pv-data', annotations: { [WRITERS]: formatWriters(history) } } };
    },
  };
}

describe('a claim with a data source', () => {
  it('is walked in full until one pod has started on it', async () => {
    const { start, end, skipsWalk } = cluster(restored);
    expect(await skipsWalk()).toBe(false);
    start('interrupted', APP, { phase: 'Pending' });
    end('interrupted');
    expect(await skipsWalk()).toBe(false);
    start('first', APP);
    end('first');
    expect(await skipsWalk()).toBe(true);
  });

  it('is new for every pod if it is ephemeral, and holds back the patch for all volumes', async () => {
    const { skipsWalk } = cluster(storageClass('gp3', EBS, { isDefault: true }));
    expect(await skipsWalk({ volumes: [ephemeral('clone', SOURCE)] })).toBe(false);
    expect(await skipsWalk({ volumes: [ephemeral('empty')] })).toBe(true);
  });

  it('is walked in full by the sidecar too', async () => {
    const { start, admit } = cluster(restored);
    const { object } = await admit(asyncPod());
    expect(sidecarOf(object).args).toContain('--full');
    start('first', object.spec.securityContext, { ...object.spec, volumes: [], claims: ['data'] });
    expect(sidecarOf((await admit(asyncPod())).object).args).not.toContain('--full');
  });
});

describe('a volume that another pod wrote to', () => {
  it.each([
    ['user', ROOT],
    ['user of the same group', { ...APP, runAsUser: 7 }],
    ['group', { ...APP, fsGroup: 7 }],
  ])('gets one full walk after another %s, though that pod is gone', async (_, other) => {
    const { start, end, skipsWalk } = cluster();
    start('restore', other);
    end('restore');
    expect(await skipsWalk()).toBe(false);
    start('first', APP);
    expect(await skipsWalk()).toBe(true);
  });

  it.each([
    ['another container', 'restore', false],
    ['the same container', 'app', true],
  ])('goes by the name where the image chooses the user: %s', async (_, name, skips) => {
    const { start, end, skipsWalk } = cluster();
    start('other', {}, { containers: containerWith({ name }) });
    end('other');
    expect(await skipsWalk({ securityContext: {} })).toBe(skips);
  });

  it('is not repaired by a sidecar that was added before the other pod came', async () => {
    const { start, end, admit, skipsWalk } = cluster();
    const { spec } = (await admit(asyncPod({ securityContext: APP }))).object;
    start('restore', ROOT);
    end('restore');
    start('async', { ...spec.securityContext, fsGroup: undefined }, { initContainers: spec.initContainers });
    expect(await skipsWalk()).toBe(false);
  });

  it('is not repaired by a pod that skipped the walk, or that walked while the other wrote', async () => {
    const { view, start, end, skipsWalk } = cluster();
    start('restore', ROOT);
    const beside = start('beside', APP);
    end('restore');
    fill(view, [{ ...beside, metadata: { ...beside.metadata, deletionTimestamp: 'soon' } }]);
    expect(await skipsWalk()).toBe(false);
    end('beside');
    start('skipping', { ...APP, fsGroupChangePolicy: 'OnRootMismatch' });
    expect(await skipsWalk()).toBe(false);
  });

  it.each([
    ['its own earlier pod', APP, {}],
    ['a backup that mounts it read-only', ROOT, { containers: containerWith({}, { readOnly: true }) }],
    ['a pod that never had a node', ROOT, { nodeName: undefined, phase: 'Pending' }],
  ])('needs none after %s', async (_, other, options) => {
    const { start, end, skipsWalk } = cluster();
    start('other', other, options);
    end('other');
    expect(await skipsWalk()).toBe(true);
  });

  it.each([
    ['still needs it under a new claim', HUGE, false],
    ['is forgotten when the claim gets another volume', boundClaim('data', { size: '500Gi', volumeName: 'new' }), true],
  ])('%s', async (_, objects, skips) => {
    const { view, start, end, skipsWalk } = cluster();
    start('restore', ROOT);
    end('restore');
    view.table(CLAIMS).delete('default/data');
    fill(view, objects);
    expect(await skipsWalk()).toBe(skips);
  });
});

describe('a replica that has just started', () => {
  const SKIPPING = { ...APP, fsGroupChangePolicy: 'OnRootMismatch' };
  const finished = (pod, finishedAt, phase = 'Succeeded') => ({
    ...pod,
    status: { phase, containerStatuses: [{ state: { terminated: { finishedAt } } }] },
  });

  it('knows a restore from the volume, until a full walk has been stored', async () => {
    const before = cluster();
    before.start('restore', ROOT);
    before.end('restore');
    expect(await cluster(before.stored()).skipsWalk()).toBe(false);
    before.start('first', APP);
    before.end('first');
    expect(await cluster(before.stored()).skipsWalk()).toBe(true);
  });

  it('does not take a walk for a repair if the other writer may have outlasted it', async () => {
    const before = cluster();
    before.start('restore', ROOT);
    const beside = before.start('beside', APP);
    const after = cluster([before.stored(), beside]);
    after.view.takenAt = Date.parse(before.later());
    expect(await after.skipsWalk()).toBe(false);
  });

  it.each(['Succeeded', 'Failed'])('counts a pod that has %s and still exists, until a later walk', async (phase) => {
    const unseen = cluster();
    const restore = finished(unseen.start('restore', ROOT), unseen.later(), phase);
    expect(await cluster(restore).skipsWalk()).toBe(false);
    expect(await cluster([restore, unseen.start('skipping', SKIPPING)]).skipsWalk()).toBe(false);

    const walked = cluster([unseen.start('first', APP), restore]);
    expect(await walked.skipsWalk()).toBe(true);
    expect(await cluster([walked.stored(), restore]).skipsWalk()).toBe(true);
  });

  it('knows the history of a retained volume before its new claim is bound', async () => {
    const before = cluster();
    before.start('restore', ROOT);
    const unbound = { ...HUGE[1], spec: { ...HUGE[1].spec, storageClassName: 'gp3', volumeName: undefined } };
    const skips = (volume) => cluster([storageClass('gp3'), volume, unbound]).skipsWalk();
    expect([await skips(HUGE[0]), await skips(before.stored())]).toEqual([true, false]);
  });

  it('walks a volume whose record it cannot read', async () => {
    const volume = { ...HUGE[0], metadata: { name: 'pv-data', annotations: { [WRITERS]: '{"version":2}' } } };
    expect(await cluster(volume).skipsWalk()).toBe(false);
  });

  it('agrees with a replica that saw everything, whichever of them stores', async () => {
    const step = fc.record({
      name: fc.constantFrom('a', 'b', 'c'),
      context: fc.constantFrom(APP, SKIPPING, ROOT),
      restarts: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 8 }), async (steps) => {
      const [steady, pods] = [cluster(), new Map()];
      let other = cluster();
      for (const { name, context, restarts } of steps) {
        if (pods.delete(name)) for (const each of [steady, other]) each.end(name);
        else for (const each of [steady, other]) pods.set(name, each.start(name, context));
        const volume = other.stored();
        if (restarts) other = cluster([volume, [...pods.values()]]);
        other.view.takenAt = steady.view.takenAt;
        fill(other.view, [volume]);
        expect(other.stored()).toEqual(steady.stored());
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('a running pod with another fsGroup', () => {
  const other = { fsGroup: 2001 };
  it.each([[groupPod], [asyncPod]])('is named in a warning (%#)', async (make) => {
    expect(ownershipWarnings(await webhook(onNode('team-a', other)).admit(make()))).toEqual([
      'ownership: pod team-a is running on claim data with fsGroup 2001, and can lose access when this pod gives every file to group 2000. Give both pods the same fsGroup. [ownership/other-group]',
    ]);
  });

  it.each([
    ['has this group too', onNode('a', { ...other, supplementalGroups: [2000] })],
    ['has not started', onNode('a', other, { phase: 'Pending' })],
    ["is the workload's own old pod", onNode('db-0', other, { controller: { kind: 'StatefulSet', name: 'db' } })],
    ['is on a volume that nobody walks', [onNode('a', other), csiDriver(EBS, { fsGroupPolicy: 'None' })]],
  ])('is no reason to warn if it %s', async (_, objects) => {
    const db = workload('StatefulSet', 'db', { pod: { claims: ['data'], securityContext: { fsGroup: 2000 } } });
    expect(ownershipWarnings(await webhook(objects).admit(db))).toEqual([]);
  });
});

describe("the pod's own init container", () => {
  const warningsFor = async (command, objects?) => {
    const initContainers = containerWith({ name: 'perm', command });
    return ownershipWarnings(await webhook(objects).admit(groupPod({ initContainers })));
  };
  const shell = (script) => ['sh', '-c', script];

  it.each([
    [['chown', '-R', '1001:1001', '/data']],
    [shell('mkdir -p /data/db && /bin/chmod -Rf g+w "/data/db"')],
    [shell('find /data -mindepth 1 -maxdepth 1 -not -name lost+found | \\\n xargs -r chown -R 1001 || true')],
    [shell('find /data/ -exec chgrp 5 {} +')],
  ])('is warned of for %j', async (command) => {
    expect(await warningsFor(command)).toEqual([
      'ownership: init container perm runs a recursive chown or chmod on claim data (500Gi) at every start. Let fsGroup set the group instead, or run it only if the root has the wrong owner. [ownership/init-walk]',
    ]);
  });

  it.each([
    [['chown', '1001', '/data']],
    [['chown', '-R', '1001', '/data2']],
    [shell('cp -R /seed /data; chown 1001 /data')],
    [shell('# chown -R 1001 /data\ntrue')],
    [shell('if [ "$(stat -c %u /data)" != 1001 ]; then chown -R 1001 /data; fi')],
    [shell('test -e /data/done || chown -R 1001 /data')],
    [['chown', '-R', '1001', '/data'], boundClaim('data')],
    [
      ['chown', '-R', '1001', '/data'],
      [storageClass('gp3'), claim('data', { size: '20Gi', storageClassName: 'gp3' })],
    ],
  ])('is no reason to warn for %j', async (command, objects?) => {
    expect(await warningsFor(command, objects)).toEqual([]);
  });
});

describe('defaults of the namespace and the cluster', () => {
  const labelled = (labels) => namespace('default', labels);
  const OPENSHIFT_ALWAYS = { 'storage.openshift.io/fsgroup-change-policy': 'Always' };
  const OVERRIDE = { 'stowage.dev/override-always': 'true' };

  it("promise no patch where OpenShift makes Always the pods' default", async () => {
    const result = await webhook(labelled(OPENSHIFT_ALWAYS)).admit(groupPod());
    expect(result.patch).toEqual([]);
    expect(result.warnings).toEqual([expect.stringContaining("is Always, the namespace's default, so every file")]);
  });

  it('replace Always where the namespace asks for it', async () => {
    const always = { securityContext: { fsGroupChangePolicy: 'Always' } };
    expect(
      await cluster(labelled(OVERRIDE)).skipsWalk({ securityContext: { ...APP, ...always.securityContext } }),
    ).toBe(true);
    expect(await cluster(labelled({ ...OVERRIDE, ...OPENSHIFT_ALWAYS })).skipsWalk()).toBe(true);
    const { ids } = await webhook(labelled({ 'stowage.dev/override-always': 'yes' })).admit(groupPod(always));
    expect(ids).toEqual(['ownership/explicit-always', 'ownership/bad-annotation']);
  });

  const kubelet = (kubeletVersion) => ({ ...node('a'), status: { nodeInfo: { kubeletVersion } } });
  const selinuxDefault = (policy) => labelled({ 'storage.openshift.io/selinux-change-policy': policy });
  it.each([
    ["OpenShift's MountOption", selinuxDefault('MountOption'), []],
    ['1.37', kubelet('v1.37.0'), []],
    ['1.36', kubelet('v1.36.2'), ['ownership/selinux-relabel']],
    [
      "1.37 under OpenShift's Recursive",
      [kubelet('v1.37.0'), selinuxDefault('Recursive')],
      ['ownership/selinux-relabel'],
    ],
  ])('decide whether SELinux relabels: %s', async (_, objects, ids) => {
    const pod = groupPod({ securityContext: { seLinuxOptions: { level: 's0:c1,c2' } } });
    expect((await webhook([objects, csiDriver(EBS, { seLinuxMount: true })]).admit(pod)).ids).toEqual(ids);
  });
});

describe('async ownership beside a share', () => {
  const share = (options) => boundClaim('share', { accessModes: ['ReadWriteMany'], ...options });
  it.each([
    ['of S3', { driver: 's3.csi.aws.com' }, false],
    ['of in-tree Azure File', { source: { azureFile: {} } }, false],
    ['of a FlexVolume', { source: { flexVolume: {} } }, false],
    ['of an unknown driver', { driver: 'fuse.example.com' }, false],
    ['of EFS', { driver: 'efs.csi.aws.com' }, true],
  ])('%s keeps fsGroup if the mount may need it', async (_, options, isAsync) => {
    const { object, ids } = await webhook(share(options)).admit(asyncPod({ claims: ['data', 'share'] }));
    expect([object.spec.securityContext.fsGroup, ids]).toEqual(
      isAsync ? [undefined, []] : [2000, ['ownership/async-fallback']],
    );
  });
});

it('counts a debug container that mounts the volume as another writer', async () => {
  const { view, start, end, skipsWalk } = cluster();
  const app = start('app', APP);
  const debug = { ...app.spec.containers[0], name: 'debug', securityContext: { runAsUser: 0 } };
  fill(view, [{ ...app, spec: { ...app.spec, ephemeralContainers: [debug] } }]);
  end('app');
  expect(await skipsWalk()).toBe(false);
});

it("counts no pod whose claim only names another namespace's volume", async () => {
  const { view, start, skipsWalk } = cluster();
  start('app', APP);
  const elsewhere = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'other' } });
  const intruder = elsewhere({ apiVersion: 'v1', kind: 'Pod', ...onNode('intruder', ROOT, { phase: 'Pending' }) });
  fill(view, [elsewhere(HUGE[1]), intruder]);
  view.table(PODS).delete('other/intruder');
  expect(await skipsWalk()).toBe(true);
});
