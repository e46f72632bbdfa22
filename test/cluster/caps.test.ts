import { afterAll, beforeAll, beforeEach } from 'vitest';
import { lab } from './support/lab.js';

import './caps/declared.js';
import './caps/learned.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());
