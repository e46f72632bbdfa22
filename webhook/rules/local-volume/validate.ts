import type { ResolvedVolume } from '../../cluster/pod-volumes.js';
import { requiredTerms } from '../affinity.js';
import { repellingNodes } from '../availability.js';
import type { Finding, Subject } from '../rule.js';
import { clip, named } from '../wording.js';
import { findConflict } from './conflict.js';
import { describeHome, findHomes, type Home } from './homes.js';
import { MAX_PIN_TERMS, pinTerms } from './pin-terms.js';
import { needsPin } from './pin.js';

export function validate(subject: Subject): Finding[] {
  const homes = findHomes(subject.volumes, subject.view.nodes);
  const placement =
    homes.length > 0
      ? (findConflict(subject, homes) ??
        nodeGone(subject, homes) ??
        pinTooLarge(subject, homes) ??
        nodeUnavailable(subject, homes))
      : undefined;
  return [placement, neverProvisioned(subject), unreadableAnnotation(subject)].filter((finding) => !!finding);
}

function nodeGone({ view }: Subject, homes: Home[]): Finding | undefined {
  const home = homes.find(({ nodes }) => nodes.isEmpty);
  return (
    home && {
      id: 'local-volume/node-gone',
      text: `the local volume of claim ${clip(home.claimName)} is on ${describeHome(home, view.nodes)}, which is not in the cluster.`,
      remedy: 'Bring the node back, or give up the data: delete the claim, its PersistentVolume and then the pod.',
    }
  );
}

function pinTooLarge({ pod, view }: Subject, homes: Home[]): Finding | undefined {
  if (!needsPin(pod, homes) || pinTerms(requiredTerms(pod), homes, view.nodes)) return undefined;
  return {
    id: 'local-volume/pin-too-large',
    text: `not pinned to its local volumes, as that would take more than ${MAX_PIN_TERMS} affinity terms.`,
    remedy: 'Use fewer nodeSelectorTerms.',
  };
}

function nodeUnavailable(subject: Subject, homes: Home[]): Finding | undefined {
  if (subject.toPlace === 0) return undefined;
  const { tainted, cordoned, notReady } = repellingNodes(subject);
  const repelling = tainted.or(cordoned).or(notReady);
  const home = homes.find(({ nodes }) => nodes.without(repelling).isEmpty);
  if (!home) return undefined;
  const [state, remedy] = home.nodes.intersects(tainted)
    ? ['has a taint that the pod does not tolerate', 'Add a toleration, or remove the taint.']
    : [`is ${home.nodes.intersects(cordoned) ? 'cordoned' : 'not ready'}`, 'The pod will wait for it.'];
  const where = describeHome(home, subject.view.nodes);
  const text = `the local volume of claim ${clip(home.claimName)} is on ${where}, which ${state}.`;
  return { id: 'local-volume/node-unavailable', text, remedy };
}

function neverProvisioned({ pod, volumes }: Subject): Finding | undefined {
  if (!pod.spec.nodeName) return undefined;
  const waitsForScheduler = ({ claim, storageClass }: ResolvedVolume): boolean =>
    !!storageClass?.waitsForConsumer && claim?.volumeName === undefined && !claim?.hasSelectedNode;
  const names = volumes.filter(waitsForScheduler).map(({ claimName = '' }) => claimName);
  if (names.length === 0) return undefined;
  return {
    id: 'local-volume/never-provisioned',
    text: `nothing will provision ${named('claim', names)}: WaitForFirstConsumer waits for the scheduler, which nodeName bypasses.`,
    remedy: 'Use node affinity instead of nodeName.',
  };
}

function unreadableAnnotation({ volumes }: Subject): Finding | undefined {
  const names = volumes.flatMap(({ volume }) => (volume?.annotation === 'unreadable' ? volume.name : []));
  if (names.length === 0) return undefined;
  return {
    id: 'local-volume/bad-annotation',
    text: `volume.alpha.kubernetes.io/node-affinity on ${named('PersistentVolume', names, 1)} is not a valid node affinity.`,
    remedy: 'Move it to spec.nodeAffinity.',
  };
}
