import { describe, expect, onTestFinished, test } from 'vitest';
import { attachment, binding, EBS, namespace, nodeTaking, pod } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { boundClaims, names, preferring, UNSCHEDULED } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const ONE_SLOT = { limits: [{ driver: EBS, max: 1 }] };
const using = (name, options?) => pod(name, { claims: [name], ...options });

/** Another policy refuses every binding of the pod named `refused`, after Stowage has allowed it. */
async function refuseBindings() {
  const type = (kind) => ({ apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: 'refuse' } });
  // The API server asks all validating webhooks at once, and this one is never there to answer.
  const webhook = {
    name: 'refuse.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { namespace: 'default', name: 'absent' } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods/binding'], operations: ['CREATE'] }],
    matchConditions: [{ name: 'one-pod', expression: "request.name == 'refused'" }],
  };
  await lab.cluster.apply([{ ...type('ValidatingWebhookConfiguration'), webhooks: [webhook] }]);
  onTestFinished(() => lab.cluster.kubectl(['delete', 'validatingwebhookconfiguration', 'refuse']));
  const tryBinding = lab.cluster.api.request.bind(
    lab.cluster.api,
    'POST',
    '/api/v1/namespaces/default/pods/refused/binding',
  );
  await eventually(() =>
    tryBinding({ body: binding('refused', 'a') }).catch(({ message }) => message.includes(webhook.name)),
  );
}

export function defineGuardTests({ given }) {
  /** The drivers register before the limit is declared, so no node has a cap and the guard stands alone. */
  async function givenUncapped(objects, config = ONE_SLOT) {
    await given(objects);
    await given([], config);
  }

  describe('a pod gets the last slot', () => {
    test('beside one whose bindings keep failing', async () => {
      await givenUncapped([nodeTaking('a', 25), boundClaims(['refused', 'healthy'])]);
      await refuseBindings();
      await lab.api.create(using('refused'));
      await eventually(
        async () => (await lab.api.read(pod('refused'))).status.conditions?.[0].reason === 'SchedulerError',
      );

      expect(await lab.api.nodeOf(await lab.api.create(using('healthy')))).toBe('a');
    });

    test('beside one that was being deleted when it was bound', async () => {
      const leaving = using('leaving', UNSCHEDULED);
      leaving.metadata.finalizers = ['example.com/held'];
      await givenUncapped([nodeTaking('a', 25), boundClaims(['leaving', 'healthy']), leaving]);
      await lab.api.remove(leaving);
      await lab.catchUp();
      const bind = (name) =>
        lab.cluster.api.request('POST', `/api/v1/namespaces/default/pods/${name}/binding`, {
          body: binding(name, 'a'),
        });
      await lab.api.create(using('healthy', UNSCHEDULED));

      await expect(bind('leaving')).rejects.toMatchObject({ status: 409 });

      await expect(bind('healthy')).resolves.toMatchObject({ status: 'Success' });
    });

    test('beside an attachment whose volume is gone', async () => {
      await givenUncapped([nodeTaking('a', 25), boundClaims(['healthy']), attachment('orphan', 'a', 'pv-gone')]);

      expect(await lab.api.nodeOf(await lab.api.create(using('healthy')))).toBe('a');
    });
  });

  test('a namespace that enforces while the cluster only warns strands no pod', async () => {
    const label = (mode) => lab.api.patch(namespace('default'), { metadata: { labels: { 'stowage.dev/mode': mode } } });
    await label('enforce');
    onTestFinished(() => label(null));
    const nodes = [nodeTaking('a', 25), nodeTaking('b', 25)];
    await given([nodes, boundClaims(names(2)), using('disk-0', { nodeName: 'a' })], { ...ONE_SLOT, mode: 'warn' });

    expect(await lab.api.nodeOf(await lab.api.create(using('disk-1', { affinity: preferring('a') })))).toBe('a');
  });
}
