import * as z from 'zod';
import { claimTemplateSchema, integer, resource, text } from '../kube/index.js';
import { STATEFUL_SET } from './built-in.js';
import { fromFlatFields, podFields, podSpecFrom, podVolumes } from './flat.js';
import { customMetadata, referenceTo, workloadName, type Adapter } from './workload.js';

// A small Tenant can expand into many volumes, and that work is done before the review's budget starts.
const MAX_VOLUMES = 1024;
const MAX_POOLS = 32;

const pool = podFields.omit({ schedulerName: true }).extend({
  name: text,
  servers: integer,
  volumesPerServer: z.int().min(0).max(MAX_VOLUMES),
  volumeClaimTemplate: claimTemplateSchema,
});

const tenant = z.object({
  metadata: customMetadata(),
  scheduler: z.object({ name: text }).optional(),
  spec: z.object({
    pools: z.array(pool).max(MAX_POOLS),
    additionalVolumes: podVolumes,
    additionalVolumeMounts: z.array(z.object({})).optional(),
    sideCars: z
      .object({
        containers: z.array(z.object({})).optional(),
        volumes: podVolumes,
        volumeClaimTemplates: z.array(claimTemplateSchema).optional(),
      })
      .optional(),
  }),
});

/** Each pool is a StatefulSet, with `volumesPerServer` copies of one claim template. */
export const TENANT: Adapter<z.infer<typeof tenant>> = {
  ...resource('minio.min.io', 'Tenant', 'tenants'),
  isCustom: true,
  versions: ['v2'],
  schema: tenant,
  read: ({ metadata, scheduler, spec: { pools, additionalVolumes, additionalVolumeMounts, sideCars } }) =>
    pools.map((each, index) => {
      const { name, servers = 0, volumesPerServer, volumeClaimTemplate: template } = each;
      const path = ['spec', 'pools', index];
      const data = Array.from({ length: volumesPerServer }, (_, n) => ({
        name: `${template.metadata?.name ?? ''}${n}`,
        template,
        path: [...path, 'volumeClaimTemplate'],
      }));
      const ofSidecars = (sideCars?.volumeClaimTemplates ?? []).map((other, n) => ({
        name: other.metadata?.name ?? '',
        template: other,
        path: ['spec', 'sideCars', 'volumeClaimTemplates', n],
      }));
      return fromFlatFields(metadata, {
        owner: referenceTo(STATEFUL_SET, `${workloadName(metadata)}-${name || `ss-${index}`}`),
        path,
        spec: {
          ...podSpecFrom(each),
          schedulerName: scheduler?.name,
          securityContext: { fsGroupChangePolicy: 'OnRootMismatch', ...each.securityContext },
        },
        replicas: servers,
        replicasPath: [...path, 'servers'],
        claims: [...data, ...ofSidecars],
        claimsPath: [...path, 'volumesPerServer'],
        extras: [
          [
            ['spec', 'additionalVolumes'],
            additionalVolumes?.length === additionalVolumeMounts?.length ? additionalVolumes : [],
          ],
          [['spec', 'sideCars', 'volumes'], sideCars?.containers?.length ? sideCars.volumes : []],
        ],
      });
    }),
};
