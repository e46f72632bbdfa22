import { storeOf } from './webhook.js';

/** A source whose view holds `cached`, while its live reads see `live`: a watch that is behind, on demand. */
export function laggingSource(cached, live) {
  const [store, truth, reads] = [storeOf(cached), storeOf(live), []];
  const byName = (names, get) => new Map(names.map((name) => [name, get(name)]));
  const answers = {
    evidence({ namespace, claimNames, withNamespace }) {
      const claims = byName(claimNames, (name) => truth.claim(namespace, name));
      const volumeNames = [...claims.values()].flatMap((claim) => claim?.volumeName ?? []);
      return {
        namespaces: byName(withNamespace ? [namespace] : [], (name) => truth.namespace(name)),
        claims: new Map([[namespace, claims]]),
        volumes: byName(volumeNames, (name) => truth.volume(name)),
      };
    },
    node: (name) => truth.nodes.get(name),
    pod: (namespace, name) => truth.pod(namespace, name),
    podsOn: (nodeName) => [...truth.podsOn(nodeName)],
    attachment: (name) => truth.tables.VolumeAttachment.records.get(name),
  };
  const recording = ([name, answer]) => [name, async (...args) => (reads.push(name), answer(...args))];
  return { store, truth, reads, reader: () => Object.fromEntries(Object.entries(answers).map(recording)) };
}
