import { describe, expect, test } from 'vitest';
import { EBS, nodeTaking, pod } from '../../support/objects.js';
import { run } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { boundClaims, names, preferring } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const config = { limits: [{ driver: EBS, max: 52 }] };
const cluster = [nodeTaking('a', 260), nodeTaking('b', 260), boundClaims(names(60))];

const createBurst = () =>
  Promise.all(names(60).map((name) => lab.api.create(pod(name, { claims: [name], affinity: preferring('a') }))));

const isRefused = ({ status }) => status.conditions?.some(({ message }) => message?.includes('attach-limit/node-full'));

describe('a burst of 60 pods for nodes that advertise 260 and take 52', () => {
  test('with only the guard, no node passes 52', async () => {
    // Drivers that registered before the limit was declared have no cap.
    await lab.given(cluster);
    await lab.serve(config);

    await createBurst();

    await eventually(async () => (await lab.api.list('Pod')).every((each) => each.spec.nodeName || isRefused(each)));
    expect((await lab.placed(52)).a).toBe(52);
    const { name } = (await lab.api.list('Pod')).find(({ spec }) => !spec.nodeName).metadata;
    const { stdout } = await run([...STOWAGE, 'explain', `pod/${name}`, '--kubeconfig', lab.cluster.kubeconfig]);
    expect(stdout).toMatch(/Stowage refuses its binding: node a has 52 .*\[attach-limit\/node-full\]/);
    expect(stdout).toContain('Next: Enforce attach-limit cluster-wide, and restart');
  });

  test('with the cap, all are placed: 52 and 8', async () => {
    await lab.given(cluster, config);

    await createBurst();

    expect(await lab.placed(60)).toEqual({ a: 52, b: 8 });
  });
});
