import { afterAll, beforeAll, beforeEach } from 'vitest';
import { lab } from './support/lab.js';

import './explain/failures.js';
import './explain/incident.js';
import './explain/policy-reports.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());
