import { afterAll, beforeAll, beforeEach } from 'vitest';
import { defineReapplyTests } from './patches/reapply.js';
import { besideControl } from './support/control.js';
import { lab } from './support/lab.js';

import './patches/pods.js';
import './patches/reinvocation.js';
import './patches/writers.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());

besideControl(defineReapplyTests);
