import { afterAll, beforeAll, beforeEach } from 'vitest';
import { lab } from './support/lab.js';

// These suites share one control plane, which takes longer to start than most of them take to run.
import './scenarios/denials.js';
import './scenarios/workloads.js';
import './scenarios/patches.js';
import './scenarios/reinvocation.js';
import './scenarios/binding-guard.js';
import './scenarios/eviction.js';
import './scenarios/events.js';
import './scenarios/autoscalers.js';
import './scenarios/headroom.js';
import './scenarios/burst.js';
import './scenarios/cap.js';
import './scenarios/large-cluster.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());
