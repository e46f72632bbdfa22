// Runs beside a real node's API server: creates pods until the file named by its argument exists, then prints a tally.
// Each pod mounts the claim `huge`, so one that is stored unpatched was not reviewed.
import { existsSync } from 'node:fs';
import { argv, stdout } from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiClient } from '../../webhook/client/client.js';
import { loadKubeconfig } from '../../webhook/client/kubeconfig.js';

const api = new ApiClient(loadKubeconfig({}));
const pods = '/api/v1/namespaces/default/pods';
const body = {
  metadata: { generateName: 'steady-' },
  spec: {
    schedulerName: 'none',
    securityContext: { fsGroup: 2000 },
    containers: [{ name: 'app', image: 'app', volumeMounts: [{ name: 'data', mountPath: '/data' }] }],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'huge' } }],
  },
};
const tally = { reviewed: 0, skipped: [], failures: [] };

async function keepCreating() {
  while (!existsSync(argv[2])) {
    try {
      const warnings = [];
      const { metadata, spec } = await api.request('POST', pods, { body, onWarning: (each) => warnings.push(each) });
      if (spec.securityContext.fsGroupChangePolicy === 'OnRootMismatch') tally.reviewed++;
      else tally.skipped.push(`${new Date().toISOString()} ${warnings.join(' ')}`);
      const binding = { metadata: { name: metadata.name }, target: { name: 'real' } };
      await api.request('POST', `${pods}/${metadata.name}/binding`, { body: binding, query: { dryRun: 'All' } });
      await api.request('DELETE', `${pods}/${metadata.name}`);
    } catch (error) {
      tally.failures.push(`${new Date().toISOString()} ${error.message}`);
    }
    await sleep(50);
  }
}

await Promise.all([keepCreating(), keepCreating()]);
api.close();
stdout.write(JSON.stringify(tally));
