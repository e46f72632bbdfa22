import { z } from 'zod';
import type { Container, Pod } from '../../cluster/schema/pod.js';
import { SIDECAR } from '../../cluster/writers.js';
import { parseQuantity } from '../../quantity.js';
import { allContainers } from './mounts.js';

export { SIDECAR };

const STATE_FOLDER = '/run/stowage';
const STATE_FILE = `${STATE_FOLDER}/started`;
const VOLUMES_FOLDER = '/volumes/';
const TOKEN_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

const BURSTABLE = { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '2', memory: '256Mi' } };
const GUARANTEED = { requests: { cpu: '500m', memory: '256Mi' }, limits: { cpu: '500m', memory: '256Mi' } };

// Not in the pod's schema: snapshots are made from that, and other containers' arguments may hold secrets.
const chownCommand = z.object({ args: z.tuple([z.literal('chown'), z.literal('--group'), z.string()], z.string()) });

export interface Assignment {
  group: number;
  /** Names of the pod's volumes, in the order to walk them. */
  volumes: readonly string[];
  /** Walk them even if their roots look finished. */
  isFull: boolean;
}

/** In memory, since the cluster autoscaler will not drain a pod that has an emptyDir on disk. */
export const SCRATCH_VOLUME = { name: SIDECAR, emptyDir: { medium: 'Memory', sizeLimit: '1Mi' } };

export function newSidecar(pod: Pod, image: string, assignment: Assignment): Container {
  const sidecar = {
    name: SIDECAR,
    image,
    imagePullPolicy: 'IfNotPresent',
    restartPolicy: 'Always',
    env: [{ name: 'POD_UID', valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } }],
    startupProbe: {
      exec: { command: ['test', '-e', STATE_FILE] },
      periodSeconds: 1,
      timeoutSeconds: 5,
      failureThreshold: 300,
    },
    resources: isGuaranteed(pod) ? GUARANTEED : BURSTABLE,
    securityContext: {
      runAsUser: 0,
      runAsNonRoot: false,
      privileged: false,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      // To change the group, to change the mode, to keep setgid bits while it does, and to enter private folders.
      capabilities: { drop: ['ALL'], add: ['CHOWN', 'FOWNER', 'FSETID', 'DAC_OVERRIDE'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
    volumeMounts: [
      // A backup may bring an earlier pod's scratch volume along, so each pod has its own folder in it.
      { name: SIDECAR, mountPath: STATE_FOLDER, subPathExpr: '$(POD_UID)' },
      // The ServiceAccount admission plugin mounts the token into every container where this path is free.
      { name: SIDECAR, mountPath: TOKEN_FOLDER, readOnly: true },
    ],
  };
  return assign(sidecar, assignment);
}

/** Changes only what the sidecar works on. Its defaults, and other webhooks' edits such as a mirrored image, stay. */
export function assign(sidecar: Container, { group, volumes, isFull }: Assignment): Container & { args: string[] } {
  const worked = volumes.map((name) => ({ name, mountPath: `${VOLUMES_FOLDER}${name}` }));
  const others = (sidecar.volumeMounts ?? []).filter(({ mountPath }) => !mountPath?.startsWith(VOLUMES_FOLDER));
  const paths = worked.map(({ mountPath }) => mountPath);
  return {
    ...sidecar,
    args: ['chown', '--group', String(group), '--stay', '--state', STATE_FILE, ...(isFull ? ['--full'] : []), ...paths],
    volumeMounts: [...worked, ...others],
  };
}

/** The sidecar that a reinvoked or restored pod brings along, and the group that it was given. */
export function findSidecar({ spec }: Pod): { container: Container; group: number } | undefined {
  const container = spec.initContainers?.find(({ name }) => name === SIDECAR);
  const value = container && chownCommand.safeParse(container).data?.args[2];
  // Only a group that the pod already has, so that a forged sidecar can gain it no other.
  const group = spec.securityContext?.supplementalGroups?.find((each) => String(each) === value);
  return container && group !== undefined ? { container, group } : undefined;
}

/** One container with unequal requests and limits would cost the pod its QoS class, and with it any pinned CPUs. */
function isGuaranteed(pod: Pod): boolean {
  return allContainers(pod).every(({ resources }) =>
    (['cpu', 'memory'] as const).every((name) => {
      const limit = resources?.limits?.[name];
      return limit !== undefined && parseQuantity(resources?.requests?.[name] ?? limit) === parseQuantity(limit);
    }),
  );
}
