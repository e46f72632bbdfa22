// What to say when something is wrong and no storage cause was found: what was checked, and what was not.
import { crashesOf, hasItsVolumes, isReady, isStorageVolume, referenceOf } from '../../kube/index.js';
import type { ObjectReference, StoredPod } from '../../kube/index.js';
import { age, kubectlName, look, LOOK, stepToReadLog, type Step } from '../../rules/index.js';
import { groupBy } from '../../util.js';
import { ATTACHMENTS, CSI_DRIVERS, isUnknown, NODES, VOLUME_SNAPSHOTS, VOLUMES } from '../../view/index.js';
import type { Backing, Claim, View, Volume } from '../../view/index.js';
import { EVENTS, eventsAbout, eventsAboutClaim, eventsAboutPod, eventsAboutWorkload } from '../../view/kinds/events.js';
import { PULLING } from '../../view/kinds/events.js';
import type { ObjectEvent } from '../../view/kinds/events.js';
import { printed, type Search } from './account.js';

const MAX_EVENTS = 8;
const INSIDE_VOLUMES = "the containers' logs, and how full the volumes are";

function searchOf(view: View, events: ObjectEvent[], found: Omit<Search, 'events' | 'steps'>, steps: Step[]): Search {
  const warnings = events.filter(({ reason }) => reason !== PULLING).sort((a, b) => b.at - a.at);
  const newest = groupBy(warnings, ({ kind, name, reason }) => [kind, name, reason]).slice(0, MAX_EVENTS);
  const shown = newest.map(([{ kind, name, reason, message, at }]) => ({
    object: `${kind}/${name}`,
    reason,
    message: message || undefined,
    age: at > 0 ? age(at, view.now()) : undefined,
  }));
  const doubt = view.doubtAbout([EVENTS]);
  const unseen = [
    ...found.unseen,
    doubt ? `all Events, since ${doubt.reason}` : 'Events that have expired, which they do after an hour',
  ];
  return { checked: found.checked, unseen, events: shown, steps: printed(steps) };
}

export function searchOfPod(pod: StoredPod, volumes: readonly Backing[], view: View): Search {
  const { namespace = 'default', name = '' } = pod.metadata ?? {};
  const hasStorage = (pod.spec.volumes ?? []).some(isStorageVolume);
  const [crash] = crashesOf(pod, view.now());
  const ofStage = !pod.spec.nodeName
    ? ['the zones, drivers and attach slots of the nodes that it can use']
    : [
        'its attachments and its node',
        hasItsVolumes(pod) ? "its containers' termination messages" : 'errors of attaching and mounting',
      ];
  const needsAttachments =
    pod.spec.nodeName &&
    volumes.some(({ disk }) => disk && view.get(CSI_DRIVERS, disk.driver)?.attachRequired !== false);
  const [hasAttachments] = view.all(ATTACHMENTS);
  const unseen = [
    ...(isReady(pod) === undefined ? ['whether it is ready, which its status here does not say'] : []),
    ...(needsAttachments && !hasAttachments ? ['VolumeAttachments, of which it found none at all'] : []),
    ...(hasStorage && hasItsVolumes(pod) ? [INSIDE_VOLUMES] : []),
    ...(hasStorage && !hasItsVolumes(pod)
      ? [pod.spec.nodeName ? "the kubelet's and the driver's logs" : 'CPU and memory, which it does not weigh']
      : []),
  ];
  const ofClaims = volumes.flatMap(({ claim }) => (claim?.progress ? eventsAboutClaim(claim, view) : []));
  return searchOf(
    view,
    [...eventsAboutPod({ pod, namespace, view }), ...ofClaims],
    {
      checked: hasStorage
        ? ['its claims, volumes and classes', ...ofStage]
        : ['its volumes, of which none is a claim or a disk'],
      unseen,
    },
    [
      crash
        ? stepToReadLog('Read the log of the container that failed.', crash, { pod, namespace })
        : look("Read the pod's whole status.", LOOK.pod, { namespace, pod: name }),
    ],
  );
}

export function searchOfClaim(claim: Claim, view: View): Search {
  const checked = ['its class, its volume and its source', 'its size and its conditions', 'its attachments'];
  const unseen = [
    ...(claim.hasUnknownSize ? ['the size that it got, which its status here does not say'] : []),
    ...(claim.source && isUnknown(view, VOLUME_SNAPSHOTS) ? ['VolumeSnapshots'] : []),
    "the driver's logs",
  ];
  const step = look("Read the claim's whole status.", LOOK.claim, { namespace: claim.namespace, claim: claim.name });
  return searchOf(view, claim.progress ? eventsAboutClaim(claim, view) : [], { checked, unseen }, [step]);
}

export function searchOfVolume({ name }: Volume, view: View): Search {
  const found = { checked: ['its phase, its claim and its node'], unseen: ['the disk itself'] };
  return searchOf(view, eventsAbout(view, referenceOf(VOLUMES, name)), found, [
    look("Read the volume's whole status.", LOOK.volume, { volume: name }),
  ]);
}

export function searchOfWorkload(object: ObjectReference, view: View, isSeen: boolean): Search {
  const found = {
    checked: ['its pod template and its claim templates', 'whether a claim was refused'],
    unseen: ["its controller's log", ...(isSeen ? [] : ['the object itself, and so how many pods it wants'])],
  };
  const step = look('Read its whole status.', LOOK.owner, {
    namespace: object.namespace ?? 'default',
    owner: kubectlName(object),
  });
  return searchOf(view, eventsAboutWorkload(view, object), found, [step]);
}

export function searchOfNode(name: string, view: View): Search {
  const found = {
    checked: ['its attachments and slots', 'the pods that are on it or wait for it'],
    unseen: ["the node's own disks"],
  };
  return searchOf(view, eventsAbout(view, referenceOf(NODES, name)), found, [
    look("Read the node's whole status.", LOOK.node, { node: name }),
  ]);
}

export function searchOfNamespace(namespace: string, view: View): Search {
  const found = {
    checked: ['its claims, and its pods and workloads that have volumes'],
    unseen: ['objects of other kinds'],
  };
  return searchOf(view, [], found, [look("Read the namespace's conditions.", LOOK.namespace, { namespace })]);
}
