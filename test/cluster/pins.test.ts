import { afterAll, beforeAll, beforeEach } from 'vitest';
import { definePinTests } from './pins/placement.js';
import { besideControl } from './support/control.js';
import { lab } from './support/lab.js';

import './pins/eviction.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());

besideControl(definePinTests);
