import { afterAll, beforeAll, beforeEach } from 'vitest';
import { defineMoveTests } from './workloads/moves.js';
import { besideControl } from './support/control.js';
import { lab } from './support/lab.js';

import './workloads/built-in.js';
import './workloads/scale.js';
import './workloads/operators.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());

besideControl(defineMoveTests);
