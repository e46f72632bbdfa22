// A pod that exists, with what its status says of why it does not run.
import * as z from 'zod';
import { integer, present, text, timestamp } from './fields.js';
import { allContainers, claimNameOf, podMetadata, podSchema, type Pod, type VolumeMount } from './pod.js';

/** The C library's words for the errors that a volume can cause. */
export const FILE_ERRORS = [
  'No space left on device',
  'Disk quota exceeded',
  'Read-only file system',
  'Permission denied',
  'Operation not permitted',
  'Input/output error',
  'Stale file handle',
  'Transport endpoint is not connected',
] as const;

export type FileError = (typeof FILE_ERRORS)[number];

const FILE_ERROR = new RegExp(FILE_ERRORS.join('|'), 'i');
/** These calls say "No space left on device" when a table of the kernel is full. */
const OTHER_LIMIT = /inotify|fsnotify|\bwatch(er|ers|es|ing)?\b|semget|shmget/i;
const ABSOLUTE_PATH = /(?<=^|[\s'"`‘“(=])\/[\w@%+=~./-]*/g;
const MAX_PATH_LENGTH = 200;
/** Stands for a termination message that is about something else. */
const WITHHELD = '(not about a volume)';

export const SUBPATH_ERROR = /^failed to (prepare|create) subPath/;
/** A slow relabel has no reason of its own. These are the container runtimes' words for it. */
export const SLOW_RELABEL = /at stage container volume configuration|relabel failed|OCI options: relabel/;

/** The first sentence of the kubelet's reason, where it evicts a pod for using too much of the node's disk. */
const OUT_OF_DISK =
  /^(Usage of EmptyDir volume|Pod ephemeral local storage|Container \S+ exceeded its local ephemeral|The node was low on resource: (ephemeral-storage|inodes)).*?(?=\.?$|\. )/;

const terminated = z
  .object({ exitCode: integer, reason: text, message: text, startedAt: timestamp, finishedAt: timestamp })
  .optional();

const containerStatus = z.object({
  name: text,
  restartCount: integer,
  state: z
    .object({ waiting: z.object({ reason: text, message: text }).optional(), running: present, terminated })
    .optional(),
  lastState: z.object({ terminated }).optional(),
});

const wholePod = podSchema.extend({
  metadata: podMetadata.extend({ creationTimestamp: text }).optional(),
  status: z
    .object({
      phase: text,
      reason: text,
      message: text,
      conditions: z
        .array(z.object({ type: z.string(), status: z.string(), message: text, lastTransitionTime: timestamp }))
        .optional(),
      initContainerStatuses: z.array(containerStatus).optional(),
      containerStatuses: z.array(containerStatus).optional(),
    })
    .optional(),
});

export type StoredPod = z.infer<typeof wholePod>;
export type ContainerStatus = z.infer<typeof containerStatus>;
export type Termination = NonNullable<z.infer<typeof terminated>>;

export const storedPodSchema = wholePod.transform((pod): StoredPod => ({ ...pod, status: keptStatus(pod) }));

export function statusesOf({ status }: StoredPod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** Undefined for a running pod whose status does not say, as in a snapshot from 0.2.0. */
export function isReady({ status }: StoredPod): boolean | undefined {
  if (status?.phase !== 'Running') return false;
  const ready = status.conditions?.find(({ type }) => type === 'Ready');
  return ready && ready.status === 'True';
}

function keptStatus(pod: StoredPod): StoredPod['status'] {
  const { status } = pod;
  if (!status) return undefined;
  const conditions = status.conditions?.flatMap((each) => {
    if (each.type === 'PodScheduled') return status.phase === 'Running' ? [] : each;
    const isRead = each.type === 'Ready' || (each.type === 'PodReadyToStartContainers' && status.phase !== 'Running');
    return isRead ? { type: each.type, status: each.status } : [];
  });
  if (isReady(pod) && !statusesOf(pod).some(({ lastState }) => lastState?.terminated))
    return { phase: status.phase, conditions };
  const [initContainerStatuses, containerStatuses] = [status.initContainerStatuses, status.containerStatuses].map(
    (statuses) => statuses?.map((each) => withoutSecrets(each, pod)),
  );
  const message = status.reason === 'Evicted' ? OUT_OF_DISK.exec(status.message ?? '')?.[0] : undefined;
  return { ...status, message, conditions, initContainerStatuses, containerStatuses };
}

/** A container's messages can quote its log, its command or its environment. Only what is about a volume is kept. */
function withoutSecrets({ state, lastState, ...rest }: ContainerStatus, pod: Pod): ContainerStatus {
  const reduced = (ended?: Termination): Termination | undefined =>
    ended?.message ? { ...ended, message: reduceMessage(ended.message, rest.name, pod) } : ended;
  const { reason, message = '' } = state?.waiting ?? {};
  const waiting = state?.waiting && { reason, message: SUBPATH_ERROR.test(message) ? message : undefined };
  return {
    ...rest,
    state: state && { ...state, waiting, terminated: reduced(state.terminated) },
    lastState: lastState?.terminated && { terminated: reduced(lastState.terminated) },
  };
}

function reduceMessage(message: string, containerName: string | undefined, pod: Pod): string {
  const found = fileErrorIn(message);
  if (!found) return WITHHELD;
  if (found.paths.length === 0) return found.error;
  const path = found.paths.find((each) => claimMountAt(each, containerName, pod));
  return path === undefined ? WITHHELD : `${path.slice(0, MAX_PATH_LENGTH)}: ${found.error}`;
}

/** The last file error in a termination message, and the absolute paths on its line. */
export function fileErrorIn(message: string): { error: FileError; paths: string[] } | undefined {
  const line = message.split('\n').findLast((each) => FILE_ERROR.test(each) && !OTHER_LIMIT.test(each)) ?? '';
  const error = FILE_ERRORS.find((each) => line.toLowerCase().includes(each.toLowerCase()));
  return error && { error, paths: line.match(ABSOLUTE_PATH) ?? [] };
}

/** The mount of a claim that holds this path of the container. Of nested mounts, the deepest counts. */
export function claimMountAt(path: string, containerName: string | undefined, pod: Pod): VolumeMount | undefined {
  const { volumeMounts = [] } = allContainers(pod).find(({ name }) => name === containerName) ?? {};
  const [mount] = volumeMounts
    .filter(({ mountPath = '' }) => `${path}/`.startsWith(mountPath.replace(/\/*$/, '/')))
    .sort((a, b) => (b.mountPath?.length ?? 0) - (a.mountPath?.length ?? 0));
  const entry = pod.spec.volumes?.find(({ name }) => name === mount?.name);
  return entry && claimNameOf(entry, pod) !== undefined ? mount : undefined;
}
