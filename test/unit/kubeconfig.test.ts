import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { loadKubeconfig } from '../../webhook/kube/kubeconfig.js';

const dir = mkdtempSync(join(tmpdir(), 'stowage-kubeconfig-'));
afterAll(() => rmSync(dir, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

function kubeconfig(name) {
  const cluster = { server: `https://${name}.invalid`, 'certificate-authority-data': btoa(`CA of ${name}`) };
  const content = {
    clusters: [name, 'shared'].map((each) => ({ name: each, cluster })),
    contexts: [name, 'shared'].map((each) => ({ name: each, context: { cluster: each } })),
    'current-context': name,
  };
  writeFileSync(join(dir, name), JSON.stringify(content));
  return join(dir, name);
}

const serverOf = (options) => loadKubeconfig(options).getCurrentCluster().server;

test('in KUBECONFIG the first file wins, and a missing one is passed over', () => {
  vi.stubEnv('KUBECONFIG', [join(dir, 'missing'), kubeconfig('first'), kubeconfig('second')].join(delimiter));
  expect([{}, { context: 'shared' }, { context: 'second' }, { kubeconfig: kubeconfig('given') }].map(serverOf)).toEqual(
    ['first', 'first', 'second', 'given'].map((name) => `https://${name}.invalid`),
  );
});

test('an unknown context is refused, with those that exist', () => {
  expect(() => serverOf({ kubeconfig: kubeconfig('a'), context: 'b' })).toThrow('"b" (its contexts: a, shared)');
});

test("a context with no user still trusts its cluster's CA", async () => {
  const options = {};
  await loadKubeconfig({ kubeconfig: kubeconfig('a') }).applyToHTTPSOptions(options);
  expect(String(options.ca)).toBe('CA of a');
});

test('a broken file is named, and its credentials are not quoted', () => {
  writeFileSync(join(dir, 'broken'), 'users:\n- user: {token: hunter2\n');
  expect(() => serverOf({ kubeconfig: join(dir, 'broken') })).toThrow(
    /^cannot read the kubeconfig .*broken: (?!.*hunter2)/s,
  );
});
