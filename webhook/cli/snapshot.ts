import type { KubeconfigOptions } from '../client/kubeconfig.js';
import { withProgress } from '../outputs/progress.js';
import { print, warn } from '../outputs/terminal.js';
import { describeGap, Snapshot, withSource } from '../sources/index.js';
import { KINDS } from '../view/index.js';
import { allAdapters, CUSTOM_INTERMEDIATE_OWNERS } from '../workloads/index.js';
import { keepHeapSmall } from './heap.js';

export interface SnapshotFlags extends KubeconfigOptions {
  output: 'yaml' | 'json';
}

/** Prints nothing until the whole cluster is read, so that a failure never leaves half a snapshot. */
export async function snapshot(flags: SnapshotFlags): Promise<void> {
  // Its heap is mostly text, which makes a collection cheap.
  keepHeapSmall(10);
  const lines = await withProgress(() =>
    withSource({ ...flags, warn }, async ({ config, basis, live }) => {
      const [list, takenAt] = [new Snapshot(flags.output, config), new Date().toISOString()];
      await live?.visit([...KINDS, ...allAdapters(config), ...CUSTOM_INTERMEDIATE_OWNERS], (object) =>
        list.add(object),
      );
      for (const namespace of list.overfull) warn(describeGap(namespace));
      return list.lines({ cluster: basis.cluster, takenAt, unread: [...(live?.unread ?? [])], webhook: live?.webhook });
    }),
  );
  await print(lines);
}
