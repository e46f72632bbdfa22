import { age, clip } from '../rules/index.js';
import type { Basis } from '../sources/index.js';

export function describeBasis({ cluster, takenAt, config }: Basis): string {
  const snapshot =
    takenAt && `Snapshot of ${clip(cluster ?? 'a cluster')}, taken ${age(Date.parse(takenAt), Date.now())} ago. `;
  return `${snapshot ?? (cluster === undefined ? '' : `Cluster: ${clip(cluster)}. `)}Config: ${config}.`;
}
