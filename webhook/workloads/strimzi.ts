import * as z from 'zod';
import { integer, labels, quantity, resource, text, type Path } from '../kube/index.js';
import { fromFlatFields, podFields, podSpecFrom, podVolumes, readWriteOnce, type OwnClaim } from './flat.js';
import { customMetadata, referenceTo, withUnnamedClaims, workloadName, type Adapter } from './workload.js';

const KAFKA = 'strimzi.io/cluster';

export const POD_SETS = resource('core.strimzi.io', 'StrimziPodSet', 'strimzipodsets');

const volume = z.object({
  type: z.enum(['ephemeral', 'persistent-claim']),
  id: integer,
  size: quantity.optional(),
  class: text,
  selector: labels.optional(),
  volumeAttributesClass: text,
});

const nodePool = z.object({
  metadata: customMetadata(KAFKA),
  spec: z.object({
    replicas: z.int(),
    storage: volume.extend({
      type: z.enum([...volume.shape.type.options, 'jbod']),
      volumes: z.array(volume).optional(),
    }),
    template: z
      .object({ pod: podFields.omit({ nodeSelector: true }).extend({ volumes: podVolumes }).optional() })
      .optional(),
  }),
});

/** Only a guess: placement that it omits comes from the Kafka, and the operator ignores most changes of storage. */
export const KAFKA_NODE_POOL: Adapter<z.infer<typeof nodePool>> = {
  ...resource('kafka.strimzi.io', 'KafkaNodePool', 'kafkanodepools'),
  isCustom: true,
  versions: ['v1', 'v1beta2'],
  schema: nodePool,
  read({ metadata, spec: { replicas, storage, template } }) {
    const [at, path] = [
      ['spec', 'storage'],
      ['spec', 'template', 'pod'],
    ];
    const isJbod = storage.type === 'jbod';
    const claims = isJbod
      ? (storage.volumes ?? []).flatMap((each, index) =>
          claimOf(each, `data-${each.id ?? index}`, [...at, 'volumes', index]),
        )
      : claimOf(storage, 'data', at);
    const workload = fromFlatFields(metadata, {
      owner: referenceTo(POD_SETS, `${metadata?.labels?.[KAFKA] ?? ''}-${workloadName(metadata)}`),
      path,
      spec: template?.pod ? podSpecFrom(template.pod) : { tolerations: [{ operator: 'Exists' }] },
      replicas,
      replicasPath: ['spec', 'replicas'],
      claims,
      claimsPath: isJbod ? [...at, 'volumes'] : at,
      extras: [[[...path, 'volumes'], template?.pod?.volumes]],
    });
    return [{ ...withUnnamedClaims(workload), isGuess: true }];
  },
};

function claimOf(
  storage: Omit<z.infer<typeof volume>, 'type'> & { type: string },
  name: string,
  path: Path,
): OwnClaim[] {
  if (storage.type !== 'persistent-claim') return [];
  const spec = {
    storageClassName: storage.class,
    volumeAttributesClassName: storage.volumeAttributesClass,
    selector: storage.selector && { matchLabels: storage.selector },
    resources: { requests: { storage: storage.size } },
  };
  return [{ name, template: readWriteOnce({ spec }), path }];
}
