import { afterAll, beforeAll, beforeEach } from 'vitest';
import { defineDenialTests } from './admission/admitted.js';
import { besideControl } from './support/control.js';
import { lab } from './support/lab.js';

import './admission/denials.js';
import './admission/events.js';
import './admission/headroom.js';
import './admission/tenants.js';

beforeAll(() => lab.start());
beforeEach(() => lab.api.wipe());
afterAll(() => lab.stop());

besideControl(defineDenialTests);

// Last, as its 250 namespaces are never deleted.
await import('./admission/large-cluster.js');
