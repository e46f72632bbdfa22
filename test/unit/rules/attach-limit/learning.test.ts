import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../../../webhook/engine/index.js';
import { learnedOn } from '../../../../webhook/rules/attach-limit/learned-record.js';
import { createLearner } from '../../../../webhook/rules/index.js';
import { ATTACHMENTS, PODS } from '../../../../webhook/view/index.js';
import { EBS_IS_FULL, EBS_IS_THROTTLED, FULL_NODE, LOOK_ALIKES } from '../../../support/attach-errors.js';
import { attachment, boundClaim, EBS, nodeTaking, pod, times } from '../../../support/objects.js';
import { fill, viewOf } from '../../../support/webhook.js';

const [MINUTE, HOUR] = [60, 3600];

/** A node that advertises 260, with a learner that watches it on a clock of the test's own. */
function watchedNode({ driver = EBS, attached = 2, type, config = {}, accessModes } = {}) {
  const objects = nodeTaking('a', 260, { driver, type });
  const view = viewOf(objects);
  let [, csiNode] = objects;
  view.takenAt = Date.parse('2026-01-01T00:00:00Z');
  let learner;
  view.table(ATTACHMENTS).listeners.push((before, after) => learner.observe(before, after));
  const put = (name, status, metadata?) =>
    fill(view, [{ ...attachment(name, 'a', `pv-${name}`, driver), metadata: { name, ...metadata }, status }]);
  const now = () => new Date(view.now()).toISOString();
  const node = {
    view,
    restart: () => (learner = createLearner(view, parseConfig(config), true)),
    /** A pod lands on the node, and its attach begins. */
    request(name) {
      if (view.get(ATTACHMENTS, name)) return;
      fill(view, [boundClaim(name, { driver, accessModes }), pod(name, { claims: [name], nodeName: 'a' })]);
      put(name, { attached: false });
    },
    attach: (name) => (node.request(name), put(name, { attached: true })),
    refuse(name = 'refused', message = EBS_IS_FULL, { time = now(), metadata } = {}) {
      node.request(name);
      put(name, { attached: false, attachError: { message, time } }, metadata);
    },
    startDetach: (name) => put(name, { attached: true }, { deletionTimestamp: now() }),
    remove: (name) => (view.table(PODS).delete(`default/${name}`), view.table(ATTACHMENTS).delete(name)),
    /** The limit that is stored after a look now, and another so many seconds later. */
    after(seconds) {
      for (const step of [0, seconds]) {
        view.takenAt += step * 1000;
        for (const update of learner.updates()) fill(view, [(csiNode = update.apply(csiNode))]);
      }
      return learnedOn(csiNode)[0]?.max;
    },
    forget: () => fill(view, [(csiNode = objects[1])]),
  };
  node.restart();
  times(attached, (i) => node.attach(`disk-${i}`));
  return node;
}

describe('an attach error', () => {
  test.each(FULL_NODE)('of %s teaches the limit after 30 s: %s', (driver, message, stated = 2) => {
    const node = watchedNode({ driver });
    node.refuse('refused', message);
    expect([node.after(29), node.after(1)]).toEqual([undefined, stated]);
  });

  test.each(LOOK_ALIKES)('of %s teaches nothing: %s', (driver, message) => {
    const node = watchedNode({ driver });
    node.refuse('refused', message);
    expect(node.after(HOUR)).toBeUndefined();
  });

  test('that states a number below the count teaches the count', () => {
    const node = watchedNode({ driver: 'disk.csi.azure.com', attached: 6 });
    node.refuse('refused', 'The maximum number of data disks allowed to be attached to a VM of this size is 4.');
    expect(node.after(30)).toBe(6);
  });

  test.each([
    [3, undefined],
    [4, 4],
  ])("from Azure's batching with %d disks counts only at the size's limit", (attached, learned) => {
    const node = watchedNode({ driver: 'disk.csi.azure.com', type: 'Standard_D2s_v3', attached });
    node.refuse('refused', `could not find disk(x) in current disk list(len: ${attached}) nor in diskMap`);
    expect(node.after(30)).toBe(learned);
  });

  test.each([
    ['with nothing attached', { attached: 0 }],
    ['at the advertised limit', { attached: 260 }],
    ['with learning off', { config: { learn: { limits: false } } }],
    ['of a Multi-Attach volume, which may itself be full', { accessModes: ['ReadWriteMany'] }],
  ])('teaches nothing %s', (_, options) => {
    const node = watchedNode(options);
    node.refuse();
    expect(node.after(HOUR)).toBeUndefined();
  });

  test.each([
    ['is three weeks old', (node) => node.refuse('x', EBS_IS_FULL, { time: '2025-12-11T00:00:00Z' })],
    ['was there before the replica', (node) => (node.refuse('x'), node.restart())],
    [
      'is on an attachment that is being deleted',
      (node) => node.refuse('x', EBS_IS_FULL, { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } }),
    ],
    ['has no pod', (node) => (node.request('x'), node.view.table(PODS).delete('default/x'), node.refuse('x'))],
    ['is followed by a success', (node) => (node.refuse('x'), node.after(5), node.attach('x'))],
  ])('teaches nothing if it %s', (_, happen) => {
    const node = watchedNode();
    happen(node);
    expect(node.after(HOUR)).toBeUndefined();
  });
});

describe('the count', () => {
  test('stays when pods leave and a replica starts before the attacher retries', () => {
    const node = watchedNode({ attached: 6 });
    node.refuse();
    node.after(30);
    times(4, (i) => node.remove(`disk-${i}`));
    node.restart();
    expect(node.after(HOUR)).toBe(6);
  });

  test.each([
    ['succeed', (node, name) => node.attach(name), 6],
    ['are given up with their pods', (node, name) => node.remove(name), 6],
    ['are refused too', (node, name) => node.refuse(name), 1],
  ])('waits for five attaches in flight, which %s', (_, end, learned) => {
    const node = watchedNode({ attached: 1 });
    times(5, (i) => node.request(`slow-${i}`));
    node.refuse();
    expect(node.after(50)).toBeUndefined();
    times(5, (i) => end(node, `slow-${i}`));
    expect(node.after(0)).toBe(learned);
  });

  test('includes an attach that has had no answer but a rate limit for six minutes', () => {
    const node = watchedNode();
    node.refuse('throttled', EBS_IS_THROTTLED);
    node.refuse();
    expect([node.after(6 * MINUTE - 1), node.after(1)]).toEqual([undefined, 3]);
  });

  test.each([
    ['succeed', (node, name) => node.attach(name), 6],
    ['are given up', (node, name) => node.remove(name), undefined],
  ])('allows for retries that are under way with their old errors, and %s', (_, end, learned) => {
    const node = watchedNode();
    times(5, (i) => node.refuse(`old-${i}`));
    node.restart();
    node.after(MINUTE);
    node.refuse('old-4');
    expect(node.after(40)).toBeUndefined();
    times(4, (i) => end(node, `old-${i}`));
    expect(node.after(0)).toBe(learned);
  });

  test('includes a volume that is being detached, or was a moment ago', () => {
    const node = watchedNode({ attached: 4 });
    node.startDetach('disk-0');
    node.remove('disk-1');
    node.after(2);
    node.refuse();
    expect(node.after(30)).toBe(4);
  });

  test('is learned while pods come and go', () => {
    const node = watchedNode({ attached: 3 });
    for (let i = 0; i < 12; i++) {
      node.refuse(`disk-${i + 3}`);
      node.refuse('unlucky');
      node.after(2);
      node.remove(`disk-${i}`);
      node.after(1);
      node.attach(`disk-${i + 3}`);
    }
    expect(node.after(0)).toBe(3);
  });
});

describe('a learned limit', () => {
  function learned() {
    const node = watchedNode();
    node.refuse();
    node.after(30);
    return node;
  }

  test('ends when the node attaches more', () => {
    const node = learned();
    node.attach('refused');
    expect(node.after(0)).toBeUndefined();
  });

  test('ends after a day', () => {
    const node = learned();
    node.remove('refused');
    expect([node.after(24 * HOUR - 1), node.after(1)]).toEqual([2, undefined]);
  });

  test('lasts a day from the last fresh error', () => {
    const node = learned();
    node.after(20 * HOUR);
    node.refuse();
    node.after(30);
    expect([node.after(23 * HOUR), node.after(HOUR)]).toEqual([2, undefined]);
  });

  test('gives way to a lower count only after ten minutes', () => {
    const node = learned();
    node.remove('disk-0');
    const retry = (seconds) => (node.after(seconds), node.refuse(), node.after(30));
    expect([retry(MINUTE), retry(9 * MINUTE)]).toEqual([2, 1]);
  });

  test('that is removed by hand comes back only with a fresh error', () => {
    const node = learned();
    node.after(2);
    node.forget();
    expect(node.after(HOUR)).toBeUndefined();
  });
});
