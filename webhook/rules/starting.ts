// What several rules need to know of a pod that is starting, or whose containers fail.
import { allContainers, claimMountAt, crashesOf, fileErrorIn, statusesOf, timeOnNode } from '../kube/index.js';
import type { Crash, FileError, VolumeMount } from '../kube/index.js';
import { eventsAboutPod, PULLING, type ObjectEvent, type ResolvedVolume } from '../view/index.js';
import { look, LOOK, type Step } from './advice/commands.js';
import type { StoredSubject } from './rule.js';
import { clip, quoteMessage } from './wording.js';

/** The kubelet waits two minutes for a pod's volumes before it reports anything. */
const SLOW_SETUP_MS = 3 * 60_000;
const OTHER_OBSTACLES = ['FailedMount', 'FailedMapVolume', 'FailedCreatePodSandBox', 'NetworkNotReady'];

/** Newest first. The kubelet pulls images only once the volumes are mounted, so earlier errors have been overcome. */
export function eventsOfThisStart(subject: StoredSubject): ObjectEvent[] {
  const events = eventsAboutPod(subject);
  const pulledAt = events.find(({ reason }) => reason === PULLING)?.at ?? -1;
  return events.filter(({ at }) => at >= pulledAt);
}

/** Whether a working kubelet has had the pod for minutes, has not got past its volumes, and has not said why. */
export function isSilentlySettingUp(subject: StoredSubject): boolean {
  const { pod, view } = subject;
  const explains = ({ reason, message }: ObjectEvent): boolean =>
    reason === PULLING || (OTHER_OBSTACLES.includes(reason) && !message.startsWith('Unable to attach or mount'));
  return (
    statusesOf(pod).length > 0 &&
    statusesOf(pod).every(({ state }) => state?.waiting?.reason !== 'CreateContainerError') &&
    timeOnNode(pod, view.now()) >= SLOW_SETUP_MS &&
    (view.nodes.get(pod.spec.nodeName ?? '')?.readiness ?? 'True') === 'True' &&
    !eventsAboutPod(subject).some(explains)
  );
}

/** A container that has failed, with the claims that it may have failed on. */
export interface ClaimCrash extends Crash {
  /** Absent if it left no termination message. */
  error?: FileError;
  /** Absent if the message names no file. Otherwise `mounts` has only the one that holds it. */
  path?: string;
  mounts: { mount: VolumeMount; backing: ResolvedVolume }[];
}

/** Leaves out a container whose termination message is about something else than a claim. */
export function crashesOnClaims({ pod, volumes, view }: StoredSubject): ClaimCrash[] {
  return crashesOf(pod, view.now()).flatMap((crash) => {
    const { error, paths: [path] = [] } = fileErrorIn(crash.message ?? '') ?? {};
    if (crash.message && !error) return [];
    const { volumeMounts = [] } = allContainers(pod).find(({ name }) => name === crash.container) ?? {};
    const candidates =
      path === undefined
        ? volumeMounts.filter(({ readOnly }) => !readOnly)
        : [claimMountAt(path, crash.container, pod)];
    const mounts = candidates.flatMap((mount) => {
      const backing = volumes.find(({ entry, claim }) => claim && entry.name === mount?.name);
      return mount && backing ? { mount, backing } : [];
    });
    return mounts.length > 0 ? { ...crash, error, path, mounts } : [];
  });
}

/** 'container app fails with "/data/wal: No space left on device"'. */
export function describeCrash({ container = '', message, exitCode = 0 }: Crash): string {
  return `container ${clip(container)} ${message ? `fails with ${quoteMessage(message)}` : `exits with code ${exitCode}`}`;
}

export function stepToReadLog(
  text: string,
  { container = '', isRestarted }: Crash,
  { pod, namespace }: Pick<StoredSubject, 'pod' | 'namespace'>,
): Step {
  return look(text, isRestarted ? LOOK.previousLog : LOOK.log, { namespace, pod: pod.metadata?.name ?? '', container });
}
