import { expect, test } from 'vitest';
import { boundClaim, nodeTaking, pod, times } from '../../../support/objects.js';
import { judge } from '../../../support/webhook.js';

const driver = 'disk.csi.azure.com';
/** The catalog gives this size 4 disks. */
const holding = (name, disks) => [
  nodeTaking(name, 16, { driver, type: 'Standard_D2s_v3' }),
  times(disks, (i) => [
    boundClaim(`${name}${i}`, { driver }),
    pod(`${name}${i}`, { claims: [`${name}${i}`], nodeName: name }),
  ]),
];

test.each([
  ["the only node is at the catalog's figure", [holding('a', 4)], ['attach-limit/above-catalog']],
  ['it has room', [holding('a', 3)], []],
  ['another has room', [holding('a', 4), holding('b', 0)], []],
  ['it has more, and so disproves that figure', [holding('a', 5)], []],
])('a node that advertises more than the catalog: %s', async (_, nodes, ids) => {
  expect((await judge([nodes, boundClaim('data', { driver })], pod('app', { claims: ['data'] }))).ids).toEqual(ids);
});
