import { afterAll, beforeAll, beforeEach } from 'vitest';
import { lab } from './support/lab.js';

import './changes/failures.js';
import './changes/claim-reviews.js';
import './changes/refusals.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());
