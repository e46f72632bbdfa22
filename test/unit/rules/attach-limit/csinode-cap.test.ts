import { describe, expect, test } from 'vitest';
import { CINDER, csiNode, EBS, node } from '../../../support/objects.js';
import { recordOf, webhookOver } from '../../../support/webhook.js';

const declaring = (max, rest?) => ({ limits: [{ driver: EBS, max, ...rest }] });
const countsOf = ({ spec }) =>
  Object.fromEntries(spec.drivers.map(({ name, allocatable }) => [name, allocatable?.count ?? null]));
const capsOf = (object) =>
  object.metadata.annotations?.['stowage.dev/patched'] ? recordOf(object)['attach-limit'].capped : [];

/** As the kubelet writes: the stored object, with its drivers replaced. */
async function write(config, counts, oldObject = csiNode('a', {})) {
  const incoming = { ...csiNode('a', counts), metadata: oldObject.metadata };
  return (await webhookOver([node('a', { labels: { pool: 'x' } })], config).admit(incoming, { oldObject })).object;
}

describe('a driver registers', () => {
  test.each([
    ['above the declared limit', declaring(52), 260, 52, [{ driver: EBS, cap: 52, reported: 260 }]],
    ['with no count', declaring(52), null, 52, [{ driver: EBS, cap: 52 }]],
    [
      'on a selected node',
      declaring(52, { nodeSelector: { pool: 'x' } }),
      260,
      52,
      [{ driver: EBS, cap: 52, reported: 260 }],
    ],
    ['below the declared limit', declaring(52), 25, 25, []],
    ['on another node', declaring(52, { nodeSelector: { pool: 'y' } }), 260, 260, []],
    ['with nothing declared', {}, 260, 260, []],
    ['in warn mode', { ...declaring(52), mode: 'warn' }, 260, 260, []],
  ])('%s', async (_, config, reported, stored, caps) => {
    const object = await write(config, { [EBS]: reported });
    expect([countsOf(object), capsOf(object)]).toEqual([{ [EBS]: stored }, caps]);
  });

  test('a second pass over the same write is empty', async () => {
    const webhook = webhookOver([], declaring(52));
    const { object } = await webhook.admit(csiNode('a', { [EBS]: 260 }));
    expect([countsOf(object), (await webhook.admit(object)).patch]).toEqual([{ [EBS]: 52 }, []]);
  });

  test('an unknown node is not capped by an entry that an earlier selector might override', async () => {
    const limits = [
      { driver: EBS, max: 100, nodeSelector: { pool: 'x' } },
      { driver: EBS, max: 10 },
    ];
    expect((await webhookOver([], { limits }).admit(csiNode('a', { [EBS]: 260 }))).patch).toEqual([]);
  });

  test('a count that changes is capped, since only a mutable one can', async () => {
    const object = await write(declaring(52), { [EBS]: 260 }, csiNode('a', { [EBS]: 20 }));
    expect([countsOf(object), capsOf(object)]).toEqual([{ [EBS]: 52 }, [{ driver: EBS, cap: 52, reported: 260 }]]);
  });

  test('an entry that was stored uncapped is immutable, and is left so', async () => {
    const object = await write(declaring(52), { [EBS]: 260, [CINDER]: 9 }, csiNode('a', { [EBS]: 260 }));
    expect([countsOf(object), capsOf(object)]).toEqual([{ [EBS]: 260, [CINDER]: 9 }, []]);
  });
});

describe('on a node capped from 260 to 52', () => {
  const cap = (reported) => [{ driver: EBS, cap: 52, reported }];
  test.each([
    ['a second driver registers', declaring(52), { [EBS]: 52, [CINDER]: 9 }, { [EBS]: 52, [CINDER]: 9 }, cap(260)],
    ['the driver registers again', declaring(52), { [EBS]: 260 }, { [EBS]: 52 }, cap(260)],
    ['it now reports more', declaring(52), { [EBS]: 300 }, { [EBS]: 52 }, cap(300)],
    ['it now reports less than the cap', declaring(52), { [EBS]: 20 }, { [EBS]: 20 }, []],
    ['the declared limit was raised', declaring(100), { [EBS]: 260 }, { [EBS]: 52 }, cap(260)],
    ['the declared limit was removed', {}, { [EBS]: 260 }, { [EBS]: 260 }, []],
    ['the driver leaves', declaring(52), {}, {}, []],
  ])('%s', async (_, config, written, stored, caps) => {
    const object = await write(config, written, await write(declaring(52), { [EBS]: 260 }));
    expect([countsOf(object), capsOf(object)]).toEqual([stored, caps]);
  });
});
