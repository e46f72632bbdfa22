// A pod whose kubelet does not finish setting up its volumes.
import { allContainers, isStorageVolume, statusesOf, timeOnNode, type PodVolume } from '../../kube/index.js';
import type { Backing, ObjectEvent } from '../../view/index.js';
import { define, eventsOfThisStart, inVolume, isSilentlySettingUp, LOOK, look, NEVER, RANK } from '../kit.js';
import type { Check, Finding, StoredSubject } from '../kit.js';
import { age, clip, describeClaim, named, sentenceList } from '../wording.js';
import { explainError } from './driver-errors.js';

/** The kubelet's summary of all volumes, which ends with a reason unless it only timed out. */
const SUMMARY =
  /^Unable to attach or mount volumes: unmounted volumes=\[([^\]]*)\].*?\]: (?!timed out|context deadline)(.+)/s;

export const MOUNTING: Check = {
  findings: {
    'stuck/mount-failed': define.cause('The kubelet fails to mount a volume', {
      rank: RANK.notMounted,
      clears: 'Only if that error is a passing one. The kubelet keeps trying.',
      command: LOOK.pod,
      risk: 'Take a snapshot before you repair a file system.',
    }),
    'stuck/subpath': define.cause("The kubelet cannot prepare a volume's subPath", {
      rank: RANK.notMounted,
      clears: NEVER,
      command: LOOK.pod,
      risk: 'Another subPath shows the app another folder, which may be empty.',
    }),
    'stuck/not-mounted': define.cause('A mount has neither succeeded nor failed', {
      rank: RANK.kubeletSilent,
      certainty: 'likely',
      clears: 'Only if the mount is merely slow.',
      command: LOOK.pod,
      risk: 'Deleting the pod starts the mount again, and does not end one that hangs.',
    }),
  },
  waitingPod: (subject) => (subject.pod.spec.nodeName ? (failedMount(subject) ?? slowMount(subject)) : undefined),
  storedPod: failedSubPath,
};

/** The Events about one volume of the pod, newest first. They name a claim's volume, and any other by its entry. */
export function errorEventsFor(name: string, subject: StoredSubject): ObjectEvent[] {
  return eventsOfThisStart(subject).filter(({ message }) => message.includes(`failed for volume "${name}"`));
}

export function reasonIn({ message }: ObjectEvent): string {
  return message.replace(/^.*? : /, '');
}

function storageOf({ pod, volumes }: StoredSubject): (Backing & { entry: PodVolume })[] {
  const entries = (pod.spec.volumes ?? []).filter(isStorageVolume);
  return entries.map((entry) => volumes.find((each) => each.entry === entry) ?? { entry });
}

function failedMount(subject: StoredSubject): Finding | undefined {
  const summaries = eventsOfThisStart(subject).map(({ message }) => SUMMARY.exec(message));
  const errorOf = ({ volume, entry }: Backing & { entry: PodVolume }): string | undefined => {
    const event = errorEventsFor(volume?.name ?? entry.name, subject).find(
      ({ reason }) => reason !== 'FailedAttachVolume',
    );
    return event ? reasonIn(event) : summaries.find((each) => each?.[1]?.split(' ').includes(entry.name))?.[2];
  };
  for (const backing of storageOf(subject)) {
    const [{ claim, volume, entry }, error] = [backing, errorOf(backing)];
    if (error === undefined) continue;
    const site = {
      ...subject,
      claim,
      volume,
      driver: volume?.disk?.driver ?? entry.csi?.driver,
      nodeName: subject.pod.spec.nodeName,
    };
    return {
      id: 'stuck/mount-failed',
      ...explainError('mount', `${describeClaim(backing)} cannot be mounted`, error, site),
      ...inVolume(subject, backing),
    };
  }
  return undefined;
}

function slowMount(subject: StoredSubject): Finding | undefined {
  const [{ pod, view }, backings] = [subject, storageOf(subject)];
  const [[first], { nodeName = '' }] = [backings, pod.spec];
  if (!first || !isSilentlySettingUp(subject)) return undefined;
  const waited = age(view.now() - timeOnNode(pod, view.now()), view.now());
  const remedy = `Check the driver's node plugin on ${clip(nodeName)}, and read the kubelet's log there.`;
  return {
    id: 'stuck/not-mounted',
    text: `the kubelet of node ${clip(nodeName)} has not finished setting up ${sentenceList(backings.slice(0, 3).map(describeClaim))} after ${waited}, and reports no error. A mount may hang, or a large file system may be being formatted or checked.`,
    remedy,
    steps: [
      look(`Check that the driver's node plugin on ${clip(nodeName)} is ready, and read its log.`, LOOK.nodePlugins, {
        node: nodeName,
      }),
      {
        text: "On the node, read the kubelet's log, and look for a mount, mkfs or fsck process that is still running.",
      },
    ],
    ...inVolume(subject, first),
  };
}

function failedSubPath(subject: StoredSubject): Finding | undefined {
  const error = statusesOf(subject.pod).find(({ state }) => state?.waiting?.message)?.state?.waiting?.message ?? '';
  const [, name, containerName = ''] = /for volumeMount "([^"]*)" of container "([^"]*)"/.exec(error) ?? [];
  const backing = storageOf(subject).find(({ entry }) => entry.name === name);
  if (!backing) return undefined;
  const { volumeMounts = [] } = allContainers(subject.pod).find((each) => each.name === containerName) ?? {};
  const subPaths = volumeMounts.flatMap((each) => (each.name === name ? (each.subPath ?? each.subPathExpr ?? []) : []));
  const remedy = 'Check that each part of that path is a folder or does not exist, and that the kubelet may create it.';
  return {
    id: 'stuck/subpath',
    text: `the kubelet cannot prepare ${named('the subPath', subPaths)} in ${describeClaim(backing)} for container ${clip(containerName)}.`,
    error,
    remedy,
    steps: [
      look(
        `${remedy} It fails on a file or a link in the path, on a volume that is full or read-only, and on NFS with root_squash.`,
        LOOK.pod,
        { namespace: subject.namespace, pod: subject.pod.metadata?.name ?? '' },
      ),
      {
        text: `Only the kubelet's log on node ${clip(subject.pod.spec.nodeName ?? '')} has the exact error. Fix the path from a pod that mounts the volume without a subPath, or choose another subPath.`,
      },
    ],
    ...inVolume(subject, backing),
  };
}
