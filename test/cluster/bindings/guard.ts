import { describe, expect, test } from 'vitest';
import { binding, byNodeName, EBS, localClaim, node, nodeTaking, pod, termsOf } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { refusalOf } from '../support/api.js';
import { metric } from '../support/catch-up.js';
import { boundClaims, names, preferring, UNSCHEDULED } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const ENDPOINTS = { 'pods/binding': (name) => `pods/${name}/binding`, bindings: () => 'bindings' };

/** Resolves to the refusal, if any. */
const bindThrough = (endpoint) => (podName, nodeName, query?) =>
  refusalOf(
    lab.cluster.api.request('POST', `/api/v1/namespaces/default/${ENDPOINTS[endpoint](podName)}`, {
      body: binding(podName, nodeName),
      query,
    }),
  );

/** The driver registers before the limit is declared, so the node has no cap and only the guard knows the limit. */
async function givenOneSlot(objects) {
  await lab.given(objects);
  await lab.serve({ limits: [{ driver: EBS, max: 1 }] });
}

/** A node, and pods with one claim each that wait to be bound. */
const contendersFor = (nodeName, podNames, options?) => [
  nodeTaking(nodeName, 25),
  boundClaims(podNames),
  podNames.map((name) => pod(name, { claims: [name], ...UNSCHEDULED, ...options })),
];

describe.each(Object.keys(ENDPOINTS))('the guard on %s', (endpoint) => {
  const bind = bindThrough(endpoint);

  test("each pod is pinned to its volume's node, and a binding to the other is refused", async () => {
    await lab.given(['a', 'b'].map((name) => [node(name), localClaim(`on-${name}`, [byNodeName(name)])]));

    for (const [home, other] of ['ab', 'ba']) {
      const claims = [`on-${home}`];
      const scheduled = await lab.api.create(pod(`scheduled-${home}`, { claims, affinity: preferring(other) }));
      expect(termsOf(scheduled)).toEqual([byNodeName(home)]);
      expect(await lab.api.nodeOf(scheduled)).toBe(home);

      await lab.api.create(pod(home, { claims, ...UNSCHEDULED }));
      expect(await bind(home, other)).toContain(`claim on-${home} is on node ${home}, not on ${other}.`);
      expect(await bind(home, home)).toBeUndefined();
    }
  });

  test('refuses a full node, whatever the pod skips, until a pod there is deleted', async () => {
    await givenOneSlot(
      contendersFor('a', ['first', 'second'], { annotations: { 'stowage.dev/skip': 'attach-limit' } }),
    );
    expect(await bind('first', 'a')).toBeUndefined();
    expect(await bind('second', 'a')).toContain(
      'node a has 1 ebs.csi.aws.com volume and takes 1 (declared in `limits`)',
    );
    await lab.catchUp();

    await lab.proxy.holdingBack(['pods'], async () => {
      await lab.api.remove(pod('first'));
      expect(await bind('second', 'a')).toBeUndefined();
    });
  });

  test('gives the last slot to one of many, though the watch shows none of the bindings', async () => {
    await givenOneSlot(contendersFor('a', names(6)));

    const refusals = await lab.proxy.holdingBack(['pods'], () => Promise.all(names(6).map((name) => bind(name, 'a'))));

    expect(refusals.filter((refusal) => refusal?.includes('[attach-limit/node-full]'))).toHaveLength(5);
    expect(await lab.placed(1)).toEqual({ a: 1 });
  });

  test('frees the slot of a pod that was bound and deleted before the watch showed either', async () => {
    await givenOneSlot(contendersFor('a', ['brief', 'next']));

    await lab.proxy.holdingBack(['pods'], async () => {
      expect(await bind('brief', 'a')).toBeUndefined();
      await lab.api.remove(pod('brief'));
    });
    await lab.catchUp();

    expect(await bind('next', 'a')).toBeUndefined();
  });

  test('takes no slot for a dry run', async () => {
    await givenOneSlot(contendersFor('a', ['tried', 'real']));

    expect(await bind('tried', 'a', { dryRun: 'All' })).toBeUndefined();
    expect(await bind('real', 'a')).toBeUndefined();
    expect(await bind('tried', 'a', { dryRun: 'All' })).toContain('[attach-limit/node-full]');
  });
});

test('the guard counts the claims that its view lacks, before and after the watch shows their binding', async () => {
  const [nodeAndCsiNode, claims, pods] = contendersFor('a', names(3));
  await givenOneSlot([nodeAndCsiNode, pods]);
  const bind = bindThrough('pods/binding');
  const slotsOfPlaced = () => metric(lab.stowage, 'stowage_attach_slots_used', 'node="b"');

  await lab.proxy.holdingBack(['persistentvolumeclaims'], async () => {
    await lab.api.createAll(claims);
    await lab.proxy.holdingBack(['pods'], async () => {
      expect(await bind('disk-0', 'a')).toBeUndefined();
      expect(await bind('disk-1', 'a')).toContain('[attach-limit/node-full]');
    });
    // Once this later pod is in view, so is the binding.
    const inTree = { name: 'disk', awsElasticBlockStore: { volumeID: 'vol-0123' } };
    await lab.api.createAll(node('b'), pod('later', { nodeName: 'b', volumes: [inTree] }));
    await eventually(slotsOfPlaced);
    expect(await bind('disk-2', 'a')).toContain('[attach-limit/node-full]');
  });
});

test('pods with no volumes cost no review at creation, and no API request when they are bound', async () => {
  await lab.serve();
  const reviews = (kind) => metric(lab.stowage, 'stowage_reviews_total', `kind="${kind}"`);
  const before = { pods: await reviews('Pod'), bindings: await reviews('Binding') };
  await lab.given(names(10, 'plain').map((name) => pod(name)));

  const requests = await lab.proxy.requestsDuring(async () => {
    await lab.api.create(node('a'));
    await lab.placed(10);
  });

  expect(await reviews('Pod')).toBe(before.pods);
  expect(await reviews('Binding')).toBe(before.bindings + 10);
  // Events from earlier tests may still be on their way.
  expect(requests.filter(({ path }) => !/\/(events|replicasets|jobs)\b/.test(path))).toEqual([]);
});
