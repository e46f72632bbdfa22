import * as z from 'zod';
import { allContainers, mountedNames, parseQuantity, type Container, type Pod } from '../../kube/index.js';

/** The name of the async ownership sidecar, and of the scratch volume that it needs. */
export const SIDECAR = 'stowage-ownership';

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
const SCRATCH_VOLUME = { name: SIDECAR, emptyDir: { medium: 'Memory', sizeLimit: '1Mi' } };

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
      // A restore may include an earlier pod's scratch volume, so each pod has its own folder in it.
      { name: SIDECAR, mountPath: STATE_FOLDER, subPathExpr: '$(POD_UID)' },
      // The ServiceAccount admission plugin mounts the token into every container where this path is free.
      { name: SIDECAR, mountPath: TOKEN_FOLDER, readOnly: true },
    ],
  };
  return assign(sidecar, assignment);
}

/** Sets only the sidecar's args and mounts. Defaults and other webhooks' edits, such as a mirrored image, stay. */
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

/** The sidecar that a reinvoked or restored pod already has, and the group that it was given. */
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

/** Velero restores files while these wait, and only if they come first. */
const RESTORE_HELPERS = ['restore-wait', 'restic-wait'];

/** Moves fsGroup to supplementalGroups, and inserts the sidecar before every container but the restore helpers. */
export function withSidecar(pod: Pod, sidecar: Container, group: number): Pod {
  const { fsGroup, supplementalGroups = [], ...context } = pod.spec.securityContext ?? {};
  const others = (pod.spec.initContainers ?? []).filter(({ name }) => name !== SIDECAR);
  const position = others.findLastIndex(({ name = '' }) => RESTORE_HELPERS.includes(name)) + 1;
  const volumes = pod.spec.volumes ?? [];
  return {
    ...pod,
    spec: {
      ...pod.spec,
      securityContext: {
        ...context,
        supplementalGroups: supplementalGroups.includes(group) ? supplementalGroups : [...supplementalGroups, group],
      },
      initContainers: others.toSpliced(position, 0, sidecar),
      volumes: volumes.some(({ name }) => name === SIDECAR) ? volumes : [...volumes, SCRATCH_VOLUME],
    },
  };
}

/**
 * The pod with fsGroup restored and no sidecar; the same object if it has none. This reads the sidecar and not
 * `stowage.dev/patched`, which anyone can write. The supplemental group stays, since fsGroup grants it anyway.
 */
export function withoutSidecar(pod: Pod): Pod {
  const found = findSidecar(pod);
  if (!found) return pod;
  const { initContainers = [], securityContext, ...rest } = pod.spec;
  const others = initContainers.filter((container) => container !== found.container);
  const spec = {
    ...rest,
    ...(others.length > 0 && { initContainers: others }),
    securityContext: { ...securityContext, fsGroup: securityContext?.fsGroup ?? found.group },
  };
  // A restore helper mounts every volume that was backed up, the scratch volume included.
  if (mountedNames({ spec }).has(SIDECAR)) return { ...pod, spec };
  return { ...pod, spec: { ...spec, volumes: spec.volumes?.filter(({ name }) => name !== SIDECAR) } };
}

/** Takes `fsGroup` out again when the manifest that has it is applied to the pod with the sidecar. */
export function reapplySidecar(updated: Pod, stored: Pod): Pod {
  const found = findSidecar(stored);
  const isSameGroup = found && updated.spec.securityContext?.fsGroup === found.group;
  return isSameGroup && stored.spec.securityContext?.fsGroup === undefined
    ? withSidecar(updated, found.container, found.group)
    : updated;
}
