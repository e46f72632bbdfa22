import { afterAll, beforeAll, beforeEach } from 'vitest';
import { defineComingNodeTests } from './autoscalers/coming-nodes.js';
import { besideControl } from './support/control.js';
import { lab } from './support/lab.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());

besideControl((side) => {
  defineComingNodeTests(side);
  // Denials lapse for a while after a CRD is removed, so the next tests get a new Stowage.
  afterAll(() => lab.unregister());
});

// Last, as it does not wait until its CRDs are gone.
await import('./autoscalers/pools.js');
