// Every command that Stowage can print is run as printed, and the end state is checked.
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { notPasted, ON_REAL_NODE, TEMPLATES } from '../support/advice.js';
import { startUser } from './advice/support.js';
import { lab } from './support/lab.js';

import './advice/keep-data.js';
import './advice/nodes.js';
import './advice/changes.js';
import './advice/lookups.js';

beforeAll(async () => {
  await lab.start({ gates: 'RecoverVolumeExpansionFailure=true' });
  await startUser();
});
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());

test('the tests above have run every command, but for those that need a kubelet', () => {
  expect(notPasted(TEMPLATES).sort()).toEqual(ON_REAL_NODE.toSorted());
});
