import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { eventually } from '../../support/stowage.js';
import { mapFew } from '../support/api.js';

export const STOCK = 'stock';
export const WITHOUT_LIMITS = 'without-limits';

/**
 * Asks a real kube-scheduler on which nodes each pod could run. It shows the nodes that pass its filters to an
 * extender, which notes them and refuses them all: so nothing is ever placed, and each pod meets an empty cluster.
 * Each pod names one of the two profiles as its scheduler. Resolves to sorted node names by pod name.
 */
export async function feasibleNodes({ cluster, api }, pods) {
  await mapFew(pods, (pod) => api.create(pod));
  // The scheduler starts last, so that its first list has everything and each pod's first attempt is final.
  const claims = pods.flatMap(({ metadata, spec }) =>
    spec.volumes.flatMap(({ name, ephemeral }) => (ephemeral ? `${metadata.name}-${name}` : [])),
  );
  await mapFew(claims, (name) =>
    eventually(() => api.read({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name } })),
  );

  const feasible = new Map(pods.map(({ metadata }) => [metadata.name, []]));
  const extender = createServer(async (req, res) => {
    const { Pod, NodeNames } = await json(req);
    feasible.set(Pod.metadata.name, NodeNames.sort());
    res.end(JSON.stringify({ NodeNames: [] }));
  }).listen(0, '127.0.0.1');
  await once(extender, 'listening');
  const scheduler = await startScheduler(cluster, `http://127.0.0.1:${extender.address().port}`);
  try {
    for (const pod of pods) {
      const [{ reason, message }] = await eventually(async () => (await api.read(pod)).status.conditions);
      if (reason !== 'Unschedulable') throw new Error(`the scheduler failed on ${pod.metadata.name}: ${message}`);
    }
    return feasible;
  } finally {
    scheduler.kill('SIGKILL');
    extender.close().closeAllConnections();
  }
}

async function startScheduler({ dir, kubeconfig }, urlPrefix) {
  const profile = (schedulerName, ...disabled) => ({
    schedulerName,
    plugins: { multiPoint: { disabled: ['DefaultPreemption', ...disabled].map((name) => ({ name })) } },
  });
  const config = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig, qps: 1000, burst: 2000 },
    leaderElection: { leaderElect: false },
    percentageOfNodesToScore: 100,
    profiles: [profile(STOCK), profile(WITHOUT_LIMITS, 'NodeVolumeLimits')],
    extenders: [{ urlPrefix, filterVerb: 'filter', nodeCacheCapable: true, httpTimeout: '60s' }],
  };
  const path = join(dir, 'judge.json');
  await writeFile(path, JSON.stringify(config));
  return spawn(join(dir, 'bin/kube-scheduler'), [`--config=${path}`, '--secure-port=0'], { stdio: 'ignore' });
}
