// Each finding beside the failure that it predicts. Those that need a kubelet are in test/node/mounts.ts.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import {
  amongReplicas,
  boundClaim,
  byHostname,
  capacity,
  claim,
  csiDriver,
  EBS,
  freeVolume,
} from '../../support/objects.js';
import {
  HOSTNAME,
  isIn,
  localClaim,
  node,
  nodeTaking,
  pod,
  storageClass,
  term,
  workload,
  ZONE,
} from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { idsOf } from '../../support/webhook.js';
import { attaching, startAttacher } from '../support/attacher.js';
import { besideControl } from '../support/control.js';
import { markRunning, podOf, preferring, whyUnschedulable } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const nodes = ['a', 'b'].map((name) => attaching(nodeTaking(name, 25, { labels: { [ZONE]: name } })));
const inZone = (name, zone) => boundClaim(name, { terms: [term(isIn(ZONE, zone))] });
const named = (name) => ({ metadata: { name } });
/** The attach-detach controller remembers a volume from one test to the next, so each gets a new one. */
const newDisk = () => boundClaim('data', { volumeName: randomUUID() });
const app = pod('app', { claims: ['data'] });

/** The attach-detach controller's Event on a pod whose volume another node has. */
const multiAttachError = () =>
  eventually(async () => {
    const pods = (await lab.api.list('Pod')).map(({ metadata }) => metadata.uid);
    return (await lab.api.list('Event')).some(
      ({ involvedObject, message }) => pods.includes(involvedObject.uid) && message.includes('Multi-Attach error'),
    );
  });
const isAttached = () =>
  eventually(async () => (await lab.api.list('VolumeAttachment', undefined, 'storage.k8s.io/v1'))[0].status.attached);

besideControl(({ hasStowage, given }) => {
  async function applyWarnedOf(id, object) {
    const { code, warnings } = await lab.apply(object);
    expect([code, idsOf(warnings)]).toEqual([0, hasStowage && id ? [id] : []]);
  }

  test('topology/conflict: volumes in two zones', async () => {
    await given([nodes, inZone('data', 'a'), inZone('logs', 'b')]);
    const { stderr } = await lab.apply(pod('app', { claims: ['data', 'logs'] }));
    if (hasStowage) expect(stderr).toMatch(/denied the request: .*\[topology\/conflict\]/);
    else
      expect(await whyUnschedulable(app)).toMatch(/2 node.* (volume node affinity|PersistentVolume's node affinity)/);
  });

  test("topology/no-node: the pod waits until a node comes to its volume's zone", async () => {
    await given([nodes, inZone('data', 'c')]);
    await applyWarnedOf('topology/no-node', app);
    expect(await whyUnschedulable(app)).toContain('node affinity');
    await lab.api.createAll(nodeTaking('c', 25, { labels: { [ZONE]: 'c' } }));
    expect(await lab.api.nodeOf(app)).toBe('c');
  });

  test('topology/no-driver: the scheduler takes a node that cannot have the driver', async () => {
    await given([nodes, node('auto', { labels: { 'eks.amazonaws.com/compute-type': 'auto' } }), boundClaim('data')]);
    await applyWarnedOf('topology/no-driver', pod('app', { claims: ['data'], affinity: preferring('auto') }));
    expect(await lab.api.nodeOf(app)).toBe('auto');
  });

  test('topology/anti-affinity: the second replica has its volume beside the first', async () => {
    await given([nodes, ['data-db-0', 'data-db-1'].map((name) => localClaim(name, [byHostname('a')]))]);
    const apart = { affinity: amongReplicas('podAntiAffinity', 'db') };
    await applyWarnedOf(
      'topology/anti-affinity',
      workload('StatefulSet', 'db', { replicas: 2, templates: { data: {} }, pod: apart }),
    );
    await lab.api.nodeOf(pod('db-0'));
    await markRunning(named('db-0'));
    expect(await whyUnschedulable(named('db-1'))).toContain('anti-affinity');
  });

  test('sharing/replicas: only one node gets the volume', async () => {
    await given([nodes, newDisk()]);
    startAttacher();
    await applyWarnedOf('sharing/replicas', workload('Deployment', 'shop', { replicas: 2, pod: { claims: ['data'] } }));
    expect(await lab.placed(2)).toEqual({ a: 1, b: 1 });
    await multiAttachError();
  });

  test.each([
    ['RollingUpdate', 'sharing/rollout'],
    ['Recreate', undefined],
  ])('sharing/rollout: an update with the strategy %s', async (type, id) => {
    await given([nodes, newDisk()]);
    startAttacher();
    const name = `web-${type.toLowerCase()}`;
    const web = (nodeName) =>
      workload('Deployment', name, {
        strategy: { type },
        pod: { claims: ['data'], affinity: preferring(nodeName), terminationGracePeriodSeconds: 0 },
      });
    await applyWarnedOf(id, web('a'));
    await isAttached();
    await markRunning(await podOf(name));

    await applyWarnedOf(id, web('b'));

    const attachedTo = async () =>
      (await lab.api.list('VolumeAttachment', undefined, 'storage.k8s.io/v1')).map(({ spec }) => spec.nodeName);
    if (id) await multiAttachError();
    await expect.poll(attachedTo, { timeout: 30_000 }).toEqual([id ? 'a' : 'b']);
    expect(await lab.placed(1)).toEqual(id ? { a: 1, b: 1 } : { b: 1 });
  });

  test("sharing/in-use: the pod cannot join the volume's holder", async () => {
    await given([nodes, newDisk(), pod('holder', { claims: ['data'], nodeName: 'a' })]);
    startAttacher();
    await isAttached();
    await applyWarnedOf('sharing/in-use', pod('backup', { claims: ['data'], nodeSelector: { [HOSTNAME]: 'b' } }));
    await multiAttachError();
  });

  test('claim/no-class: the claim stays unbound', async () => {
    await given([nodes, claim('data', { storageClassName: 'typo' })]);
    await applyWarnedOf('claim/no-class', app);
    expect(await whyUnschedulable(app)).toContain('unbound immediate PersistentVolumeClaims');
  });

  test('claim/no-volume: the only volume is too small', async () => {
    await given([
      nodes,
      storageClass('static', 'kubernetes.io/no-provisioner'),
      freeVolume('small', { storageClassName: 'static' }),
      claim('data', { storageClassName: 'static', size: '5Gi' }),
    ]);
    await applyWarnedOf('claim/no-volume', app);
    expect(await whyUnschedulable(app)).toContain("didn't find available persistent volumes to bind");
  });

  test('claim/no-volume: Kubernetes no longer has the plugin of the class', async () => {
    const recent = { ...node('a'), status: { nodeInfo: { kubeletVersion: `v${lab.cluster.version}` } } };
    const isRemoved = Number(lab.cluster.version.split('.')[1]) >= 31;
    const ceph = storageClass('ceph', 'kubernetes.io/rbd', { volumeBindingMode: 'Immediate' });
    await given([recent, ceph]);
    const { metadata } = await lab.api.create(claim('data', { storageClassName: 'ceph' }));
    await lab.catchUp();
    await applyWarnedOf(isRemoved ? 'claim/no-volume' : undefined, app);
    const { message } = await eventually(async () =>
      (await lab.api.list('Event')).find(
        ({ involvedObject, reason }) => involvedObject.uid === metadata.uid && reason === 'ProvisioningFailed',
      ),
    );
    expect(message.includes('no volume plugin matched')).toBe(isRemoved);
  });

  test("no topology/no-node: the scheduler translates an in-tree disk's beta zone key", async () => {
    const [current, csi] = nodeTaking('a', 25, { labels: { [ZONE]: 'a', 'topology.ebs.csi.aws.com/zone': 'a' } });
    csi.metadata.annotations = { 'storage.alpha.kubernetes.io/migrated-plugins': 'kubernetes.io/aws-ebs' };
    const terms = [term(isIn('failure-domain.beta.kubernetes.io/zone', 'a'))];
    await given([current, csi, boundClaim('data', { source: { awsElasticBlockStore: { volumeID: 'vol-1' } }, terms })]);
    await applyWarnedOf(undefined, app);
    expect(await lab.api.nodeOf(app)).toBe('a');
  });

  test('sharing/in-use: a pod of higher priority has the holder of a ReadWriteOncePod claim evicted', async () => {
    const holder = pod('holder', { claims: ['data'], nodeName: 'a', terminationGracePeriodSeconds: 0 });
    await given([nodeTaking('a', 25), boundClaim('data', { accessModes: ['ReadWriteOncePod'] }), holder]);
    const { warnings } = await lab.apply(
      pod('app', { claims: ['data'], priorityClassName: 'system-cluster-critical' }),
    );
    expect(warnings.join().includes('the scheduler will evict that pod')).toBe(hasStowage);
    expect(await lab.api.nodeOf(app)).toBe('a');
    expect(await lab.api.read(holder)).toBeUndefined();
  });

  test('claim/no-capacity: the scheduler finds no room', async () => {
    const room = capacity('room', 'thin', '5Gi', { [ZONE]: 'a' });
    await given([
      csiDriver(EBS, { storageCapacity: true }),
      storageClass('thin'),
      room,
      nodes,
      claim('data', { storageClassName: 'thin', size: '20Gi' }),
    ]);
    await applyWarnedOf('claim/no-capacity', app);
    expect(await whyUnschedulable(app)).toContain('did not have enough free storage');
  });
});
