import { beforeAll, describe } from 'vitest';
import { lab } from './lab.js';

/** Runs the same tests on stock Kubernetes and then with Stowage, so that each shows what is Stowage's doing. */
export function besideControl(defineTests) {
  describe('on stock Kubernetes', () => {
    beforeAll(() => lab.unregister());
    defineTests({ hasStowage: false, given: (objects) => lab.api.createAll(objects) });
  });
  describe('with Stowage', () => defineTests({ hasStowage: true, given: (...args) => lab.given(...args) }));
}
