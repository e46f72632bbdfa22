import { afterAll, beforeAll, beforeEach } from 'vitest';
import { defineGuardTests } from './bindings/last-slot.js';
import { besideControl } from './support/control.js';
import { lab } from './support/lab.js';

import './bindings/guard.js';
import './bindings/burst.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());

besideControl(defineGuardTests);
