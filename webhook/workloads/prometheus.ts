import * as z from 'zod';
import { claimTemplateSchema, integer, podSchema, present, resource } from '../kube/index.js';
import { STATEFUL_SET } from './built-in.js';
import { fromFlatFields, podFields, podSpecFrom, podVolumes, readWriteOnce } from './flat.js';
import { customMetadata, referenceTo, withFields, withUnnamedClaims, workloadName, type Adapter } from './workload.js';

/** Only this many shards are judged. */
const MAX_SHARDS = 8;

const prometheus = z.object({
  metadata: customMetadata(),
  spec: podFields
    .extend({
      replicas: integer,
      shards: integer,
      shardingStrategy: z.object({ topology: present }).optional(),
      podMetadata: podSchema.shape.metadata.unwrap().pick({ labels: true, annotations: true }).optional(),
      storage: z
        .object({
          emptyDir: present,
          ephemeral: z.object({ volumeClaimTemplate: claimTemplateSchema }).optional(),
          volumeClaimTemplate: claimTemplateSchema.optional(),
        })
        .optional(),
      volumes: podVolumes,
    })
    .optional(),
});

/** Each shard is a StatefulSet. */
export const PROMETHEUS: Adapter<z.infer<typeof prometheus>> = {
  ...resource('monitoring.coreos.com', 'Prometheus', 'prometheuses'),
  isCustom: true,
  versions: ['v1'],
  schema: prometheus,
  read({ metadata, spec = {} }) {
    const { replicas = 1, shards = 1, storage, shardingStrategy } = spec;
    const name = `prometheus-${workloadName(metadata)}`;
    const { ephemeral, volumeClaimTemplate } = storage?.emptyDir ? {} : (storage ?? {});
    const template = ephemeral?.volumeClaimTemplate ?? (volumeClaimTemplate && readWriteOnce(volumeClaimTemplate));
    const path = ['spec', 'storage', ephemeral ? 'ephemeral' : 'volumeClaimTemplate'];
    return Array.from({ length: Math.min(Math.max(shards, 1), MAX_SHARDS) }, (_, shard) => {
      const workload = fromFlatFields(metadata, {
        owner: referenceTo(STATEFUL_SET, shard === 0 ? name : `${name}-shard-${shard}`),
        path: ['spec'],
        // Sharding by topology replaces the selector's zone.
        spec: { ...podSpecFrom(spec), ...(shardingStrategy?.topology && { nodeSelector: undefined }) },
        podMetadata: spec.podMetadata,
        replicas: replicas < 0 ? 1 : replicas,
        replicasPath: ['spec', 'replicas'],
        claims: template ? [{ name: template.metadata?.name || `${name}-db`, template, path }] : [],
        claimsPath: spec.volumes ? ['spec', 'volumes'] : path,
        extras: [[['spec', 'volumes'], spec.volumes]],
      });
      const set = { ...(ephemeral ? withUnnamedClaims(workload) : workload), isGuess: shards > MAX_SHARDS };
      return withFields(set, { podMetadata: ['spec', 'podMetadata'] });
    });
  },
};
