import { CLAIMS, NAMESPACES, PODS, VOLUMES } from '../../webhook/view/index.js';
import { viewOf } from './webhook.js';

/** A cluster whose view holds `cached`, while its live reads see `live`: a watch that is behind, on demand. */
export function laggingSource(cached, live) {
  const [view, truth, reads] = [viewOf(cached), viewOf(live), []];
  const layer = (kind, keys) => [kind, new Map(keys.map((key) => [key, truth.get(kind, key)]))];
  const answers = {
    evidence({ namespace, claimNames, withNamespace }) {
      const claimKeys = claimNames.map((name) => `${namespace}/${name}`);
      const volumeNames = claimKeys.flatMap((key) => truth.get(CLAIMS, key)?.volumeName ?? []);
      return new Map([
        layer(NAMESPACES, withNamespace ? [namespace] : []),
        layer(CLAIMS, claimKeys),
        layer(VOLUMES, volumeNames),
      ]);
    },
    get: (...args) => truth.get(...args),
    podsOn: (nodeName) => [...truth.where(PODS, 'node', nodeName)],
  };
  const recording = ([name, answer]) => [name, async (...args) => (reads.push(name), answer(...args))];
  return { view, truth, reads, reader: () => Object.fromEntries(Object.entries(answers).map(recording)) };
}
