import { afterAll, beforeAll, beforeEach } from 'vitest';
import { lab } from './support/lab.js';

import './plan/real-drains.js';
import './plan/evictions.js';

beforeAll(() => {
  process.env.QUICK_RETRIES = '1';
  return lab.start();
});
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());
