import { integer, resource } from '../kube/index.js';
import { STATEFUL_SET } from './built-in.js';
import { adapterFromPaths, ownedBy, type Custom } from './by-paths.js';

const MAX_GROUPS = 8;
const GROUP = 'spec.leaderWorkerTemplate';
const OF_A_GROUP = { replicas: 'spec.replicas', claimTemplates: `${GROUP}.volumeClaimTemplates` };

export const LEADER_WORKER_SET = adapterFromPaths<
  Custom<{ leaderWorkerTemplate?: { size?: number; leaderTemplate?: object } }>
>(
  {
    ...resource('leaderworkerset.x-k8s.io', 'LeaderWorkerSet', 'leaderworkersets'),
    versions: ['v1'],
    pods: [
      { ...OF_A_GROUP, template: `${GROUP}.leaderTemplate` },
      { ...OF_A_GROUP, template: `${GROUP}.workerTemplate` },
    ],
    exact: true,
  },
  {
    fields: { [`${GROUP}.size`]: integer },
    finish({ workload, object }) {
      const { size = 1, leaderTemplate } = object.spec?.leaderWorkerTemplate ?? {};
      const { name } = workload.owner;
      const leaders = ownedBy(workload, STATEFUL_SET, name);
      if (workload.fields.podSpec.includes('leaderTemplate')) return leaderTemplate ? leaders : [];
      // Each group has a StatefulSet of workers. Only the first MAX_GROUPS are judged.
      const groups = Math.min(workload.replicas ?? 1, MAX_GROUPS);
      const workers = Array.from({ length: size > 1 ? groups : 0 }, (_, group) => ({
        ...ownedBy(workload, STATEFUL_SET, `${name}-${group}`),
        replicas: size - 1,
        firstOrdinal: 1,
        isGuess: groups < (workload.replicas ?? 1) && workload.claimTemplates !== undefined,
      }));
      return leaderTemplate ? workers : [leaders, ...workers];
    },
  },
);
