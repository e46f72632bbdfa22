import type { KubeconfigOptions } from '../kube/kubeconfig.js';
import { Snapshot } from '../outputs/snapshot.js';
import { print } from '../outputs/terminal.js';
import { ADAPTERS } from '../workloads/index.js';
import { visitLive } from './source.js';

export interface SnapshotOptions extends KubeconfigOptions {
  output: 'yaml' | 'json';
}

/** Prints nothing until the whole cluster is read, so that a failure never leaves half a snapshot. */
export async function snapshot(options: SnapshotOptions): Promise<void> {
  const list = new Snapshot(options.output);
  await visitLive(options, (object) => list.add(object), ADAPTERS);
  await print(list.lines());
}
