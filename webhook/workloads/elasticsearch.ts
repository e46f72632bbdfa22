import * as z from 'zod';
import { conjoin, requiredTerms, resource, text, texts, withRequiredTerms, ZONE } from '../kube/index.js';
import { STATEFUL_SET } from './built-in.js';
import { adapterFromPaths, ownedBy, type Custom } from './by-paths.js';
import { withClaimTemplates, withFields } from './workload.js';

const ECK_DATA = 'elasticsearch-data';
const ECK_CLAIM = {
  metadata: { name: ECK_DATA },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
};
const nodeSet = { name: text, zoneAwareness: z.object({ topologyKey: text, zones: texts }) };

export const ELASTICSEARCH = adapterFromPaths<Custom<unknown>>(
  {
    ...resource('elasticsearch.k8s.elastic.co', 'Elasticsearch', 'elasticsearches'),
    versions: ['v1', 'v1beta1'],
    pods: [
      { each: 'spec.nodeSets', template: 'podTemplate', replicas: 'count', claimTemplates: 'volumeClaimTemplates' },
    ],
    exact: true,
  },
  {
    fields: Object.fromEntries(Object.entries(nodeSet).map(([key, schema]) => [`spec.nodeSets.[].${key}`, schema])),
    finish({ workload, item, path }) {
      const {
        name = '',
        count = 0,
        zoneAwareness,
      } = item as Partial<z.infer<z.ZodObject<typeof nodeSet>>> & { count?: number };
      const { topologyKey: key = ZONE, zones } = zoneAwareness ?? {};
      const inZones =
        zones && conjoin(requiredTerms(workload.pod), [{ matchExpressions: [{ key, operator: 'In', values: zones }] }]);
      const pod = inZones ? withRequiredTerms(workload.pod, inZones) : workload.pod;
      const zoned = zones ? withFields(workload, { moved: { nodeAffinity: [...path, 'zoneAwareness'] } }) : workload;
      const set = {
        ...ownedBy({ ...zoned, pod }, STATEFUL_SET, `${workload.owner.name}-es-${name}`),
        replicas: count,
        mountsAll: true,
      };
      const hasData = workload.claimTemplates ?? pod.spec.volumes?.some((volume) => volume.name === ECK_DATA);
      return hasData ? set : withClaimTemplates(set, [ECK_CLAIM], [...path, 'volumeClaimTemplates']);
    },
  },
);
