import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiClient } from '../client/index.js';
import type { KubeconfigOptions } from '../client/kubeconfig.js';
import { cleanCsiNodes } from '../controllers/cleanup.js';
import { installedReportApis, publishReports } from '../controllers/policy-reports.js';
import { pathOf } from '../kube/index.js';
import { print } from '../outputs/terminal.js';
import { count, named } from '../rules/index.js';
import { connect } from '../sources/index.js';
import { DEPLOYMENT } from '../workloads/built-in.js';

/** Helm does not wait for its deletions before it runs a hook. */
const WAIT_FOR_DELETION_SECONDS = 20;

export interface CleanupOptions extends KubeconfigOptions {
  /** Stowage's Deployment, as `namespace/name`. */
  after?: string;
}

export async function cleanup(options: CleanupOptions): Promise<void> {
  const client = await connect(options);
  try {
    if (options.after !== undefined && !(await isDeleted(client, options.after))) {
      await print([`Stowage is still installed as ${options.after}, so nothing was removed.`]);
      return;
    }
    const { cleaned, stillCapped } = await cleanCsiNodes(client);
    const { removed } = await publishReports(client, await installedReportApis(client), []);
    await print([
      `Removed Stowage's caps and annotations from ${count(cleaned.length, 'CSINode')}, and ${count(removed, 'policy report')}.`,
      ...(stillCapped.length > 0
        ? [
            `Counts are immutable here, so the caps stay on ${named('node', stillCapped, 20)}. To lift them, delete the CSI driver's node pods there, and then run this command again.`,
          ]
        : []),
    ]);
  } finally {
    client.close();
  }
}

/** A tool that applies a rendered chart also runs its hooks at install, while Stowage is running. */
async function isDeleted(client: ApiClient, deployment: string): Promise<boolean> {
  const [namespace, name = ''] = deployment.split('/');
  for (let waited = 0; waited <= WAIT_FOR_DELETION_SECONDS; waited++) {
    const found = (await client.find(pathOf(DEPLOYMENT, name, namespace))) as
      { metadata: { deletionTimestamp?: string } } | undefined;
    if (!found || found.metadata.deletionTimestamp) return true;
    await sleep(1000);
  }
  return false;
}
