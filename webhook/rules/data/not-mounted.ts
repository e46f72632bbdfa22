import { usedNames } from '../../kube/index.js';
import { define, inVolume, named, type Check } from '../kit.js';

export const NOT_MOUNTED: Check = {
  findings: { 'data/not-mounted': define.warning('No container mounts a claim template') },
  // An operator may add the mounts itself.
  workload(subject, { claimTemplates = [], isStatefulSet }) {
    const used = usedNames(subject.pod);
    const names = claimTemplates.flatMap(({ metadata: { name = '' } = {} }) => (used.has(name) ? [] : name));
    const first = subject.volumes.find(({ entry }) => entry.name === names[0]);
    if (!isStatefulSet || !first) return undefined;
    return {
      id: 'data/not-mounted',
      text: `no container mounts ${named('the claim template', names)}, so each replica gets a volume that stays empty.`,
      remedy: 'Add a volumeMount of that name. Without one, what the app writes there is lost with its container.',
      field: inVolume(subject, first).field,
    };
  },
};
