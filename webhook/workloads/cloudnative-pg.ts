import * as z from 'zod';
import { claimSpec, claimTemplateSchema, integer, resource, text, type Path } from '../kube/index.js';
import { affinity, fromFlatFields, podFields, readWriteOnce, securityContext, type OwnClaim } from './flat.js';
import { customMetadata, referenceTo, withFields, withUnnamedClaims, workloadName, type Adapter } from './workload.js';

const [HIBERNATION, POD_PATCH] = ['cnpg.io/hibernation', 'cnpg.io/podPatch'];

const { nodeSelector, tolerations, topologySpreadConstraints } = podFields.shape;
const storage = z.object({ size: text, storageClass: text, pvcTemplate: claimSpec }).optional();

const cluster = z.object({
  metadata: customMetadata(HIBERNATION, POD_PATCH),
  spec: z.object({
    instances: integer,
    storage,
    walStorage: storage,
    tablespaces: z.array(z.object({ name: z.string(), storage })).optional(),
    ephemeralVolumeSource: z.object({ volumeClaimTemplate: claimTemplateSchema.optional() }).optional(),
    affinity: z.object({ nodeSelector, tolerations, nodeAffinity: affinity.unwrap().shape.nodeAffinity }).optional(),
    topologySpreadConstraints,
    schedulerName: text,
    podSecurityContext: securityContext,
    postgresGID: integer,
  }),
});

const MOVED = {
  securityContext: ['spec', 'podSecurityContext'],
  nodeSelector: ['spec', 'affinity', 'nodeSelector'],
  tolerations: ['spec', 'affinity', 'tolerations'],
};

/** Its instances' numbers have gaps once one has been replaced, so their claims cannot be found by name. */
export const POSTGRES_CLUSTER: Adapter<z.infer<typeof cluster>> = {
  ...resource('postgresql.cnpg.io', 'Cluster', 'clusters'),
  isCustom: true,
  versions: ['v1'],
  schema: cluster,
  read({ metadata, spec }) {
    const { instances = 1, tablespaces = [], affinity: placement = {}, postgresGID = 26 } = spec;
    const scratch = spec.ephemeralVolumeSource?.volumeClaimTemplate;
    const workload = fromFlatFields(metadata, {
      owner: referenceTo(POSTGRES_CLUSTER, workloadName(metadata)),
      path: ['spec'],
      spec: {
        nodeSelector: placement.nodeSelector,
        tolerations: placement.tolerations,
        affinity: placement.nodeAffinity && { nodeAffinity: placement.nodeAffinity },
        topologySpreadConstraints: spec.topologySpreadConstraints,
        schedulerName: spec.schedulerName,
        securityContext: spec.podSecurityContext ?? { fsGroup: postgresGID },
      },
      replicas: metadata?.annotations?.[HIBERNATION] === 'on' ? 0 : instances,
      replicasPath: ['spec', 'instances'],
      claims: [
        claimOf('pgdata', spec.storage, ['spec', 'storage']),
        ...(spec.walStorage ? [claimOf('pg-wal', spec.walStorage, ['spec', 'walStorage'])] : []),
        ...tablespaces.map((each, index) =>
          claimOf(`tbs-${each.name}`, each.storage, ['spec', 'tablespaces', index, 'storage']),
        ),
        ...(scratch ? [{ name: 'scratch-data', template: scratch, path: ['spec', 'ephemeralVolumeSource'] }] : []),
      ],
      claimsPath: ['spec', tablespaces.length > 0 ? 'tablespaces' : 'storage'],
    });
    const isGuess = metadata?.annotations?.[POD_PATCH] !== undefined;
    return [withFields({ ...withUnnamedClaims(workload), isGuess }, { moved: MOVED })];
  },
};

function claimOf(
  name: string,
  { size, storageClass, pvcTemplate }: z.infer<typeof storage> = {},
  path: Path,
): OwnClaim {
  const spec = {
    ...pvcTemplate,
    ...(storageClass !== undefined && { storageClassName: storageClass }),
    ...(size && { resources: { requests: { storage: size } } }),
  };
  return { name, template: readWriteOnce({ spec }), path };
}
