import { expect, test } from 'vitest';
import { publishReports } from '../../../webhook/controllers/policy-reports.js';
import { REPORT_APIS, REPORT_LABELS } from '../../../webhook/outputs/policy-reports.js';
import { StandInApi, withMetadata } from './stand-in.js';

const report = (namespace, message = 'old') => ({
  apiVersion: 'wgpolicyk8s.io/v1alpha2',
  kind: namespace ? 'PolicyReport' : 'ClusterPolicyReport',
  metadata: { name: 'stowage', namespace, labels: REPORT_LABELS },
  summary: { pass: 0, fail: 0, warn: 1, error: 0, skip: 0 },
  results: [{ message }],
});
const publish = (api, ...reports) => publishReports(api, [REPORT_APIS[0]], reports);

test('only the reports that differ are written', async () => {
  const recounted = { ...report('recounted'), summary: { ...report().summary, warn: 300 } };
  const api = new StandInApi(['same', 'changed', 'recounted', 'healed', undefined].map((name) => report(name)));
  const changes = await publish(api, report('same'), report('changed', 'new'), recounted, report('new'), report());
  expect(changes).toEqual({ created: 1, updated: 2, removed: 1, unchanged: 2 });
  expect(api.writes).toEqual([
    'PUT changed/policyreports/stowage',
    'PUT recounted/policyreports/stowage',
    'POST new/policyreports',
    'DELETE healed/policyreports/stowage',
  ]);
});

test("others' reports are neither replaced nor removed", async () => {
  const api = new StandInApi(withMetadata(report('a'), { labels: {} }), withMetadata(report('b'), { name: 'copy' }));
  await publish(api, report('a', 'new'), report('c'));
  expect(api.writes).toEqual(['POST c/policyreports']);
});

test('a report that changed since the list is not overwritten', async () => {
  const api = new StandInApi(report('a'));
  api.before('PUT a/policyreports/stowage', () => api.put(report('a', 'newest')));
  expect(await publish(api, report('a', 'new'))).toMatchObject({ updated: 0 });
  expect(api.get('a/policyreports/stowage').results).toEqual([{ message: 'newest' }]);
});

test.each([
  [403, 'unable to create new content in namespace a because it is being terminated'],
  [404, 'namespaces "a" not found'],
])('a namespace that answers %d, %s, does not stop the others', async (status, message) => {
  const api = new StandInApi();
  api.fail('POST a/policyreports', status, { message });
  expect(await publish(api, report('a'), report('b'))).toMatchObject({ created: 1 });
  expect(api.writes).toEqual(['POST b/policyreports']);
});

test('a report that is already gone does not stop the removal of the others', async () => {
  const api = new StandInApi(report('a'), report('b'));
  api.before('DELETE a/policyreports/stowage', () => api.remove('a/policyreports/stowage'));
  await publish(api);
  expect(api.writes).toEqual(['DELETE b/policyreports/stowage']);
});

test.each(['POST new/policyreports', 'DELETE old/policyreports/stowage'])(
  'no permission to %s is an error',
  async (line) => {
    const api = new StandInApi(report('old'));
    api.fail(line, 403);
    await expect(publish(api, report('new'))).rejects.toMatchObject({ status: 403 });
  },
);
