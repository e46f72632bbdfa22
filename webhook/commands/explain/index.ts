import { Engine } from '../../engine/index.js';
import { objectKey, referenceOf, type ObjectReference, type Resource } from '../../kube/index.js';
import { clip, named, quote } from '../../rules/index.js';
import { Inventory, withSource, type Basis, type SourceOptions } from '../../sources/index.js';
import { CLAIMS, findKind, NAMESPACES, NODES, PODS, VOLUMES, type View } from '../../view/index.js';
import { allAdapters, type WorkloadSettings } from '../../workloads/index.js';
import type { Explanation } from './account.js';
import { Explainer } from './explainer.js';
import { readRelated } from './read-live.js';

export interface ExplainOptions extends SourceOptions {
  namespace?: string;
}

const CLUSTER_SCOPED: Resource[] = [VOLUMES, NAMESPACES, NODES];

const SHORT_NAMES = new Map(
  Object.entries({
    po: 'pod',
    pvc: 'persistentvolumeclaim',
    claim: 'persistentvolumeclaim',
    pv: 'persistentvolume',
    volume: 'persistentvolume',
    ns: 'namespace',
    no: 'node',
    deploy: 'deployment',
    rs: 'replicaset',
    sts: 'statefulset',
    ds: 'daemonset',
    rc: 'replicationcontroller',
    cj: 'cronjob',
    dc: 'deploymentconfig',
    lws: 'leaderworkerset',
    es: 'elasticsearch',
    knp: 'kafkanodepool',
    vm: 'virtualmachine',
  }),
);

export async function explainTarget(target: string, options: ExplainOptions): Promise<Explanation & { basis: Basis }> {
  const [, word = '', name = ''] = /^([^/]+)\/([^/]+)$/.exec(target) ?? [];
  if (!name) throw new Error(`expected KIND/NAME, such as pod/db-0, and not ${quote(target)}`);
  return withSource(options, async (source) => {
    const { config, basis, live } = source;
    const type = kindNamed(word, config);
    const namespace = CLUSTER_SCOPED.includes(type)
      ? undefined
      : (options.namespace ?? live?.client.namespace ?? 'default');
    const [subject, inventory] = [referenceOf(type, name, namespace), new Inventory(config, source.warn)];
    const view = await (live
      ? readRelated(subject, type, { ...source, live }, inventory)
      : source.read(inventory.add, []));
    const explanation = await new Explainer(
      new Engine({ view, find: inventory.get }, config),
      inventory,
      source.lacksWorkloads(),
    ).explain(subject);
    if (explanation) return { ...explanation, basis };
    const watched = findKind(type);
    const doubt = watched && view.doubtAbout([watched], namespace);
    if (doubt) throw new Error(`cannot see ${type.kind} ${objectKey(subject)}: ${doubt.reason}.`);
    const hint =
      hintAtData(subject, type, view) ??
      (basis.takenAt ? ' A snapshot keeps only the workloads and the pods that have volumes.' : '');
    throw new Error(`found no ${type.kind} ${objectKey(subject)}.${hint}`);
  });
}

/** As kubectl takes it: a kind, its plural or its short name, and then perhaps its group. */
function kindNamed(word: string, config: WorkloadSettings): Resource {
  const [, first = '', group] = /^([^.]*)(?:\.(.*))?$/.exec(word.toLowerCase()) ?? [];
  const name = SHORT_NAMES.get(first) ?? first;
  const kinds: Resource[] = [PODS, CLAIMS, ...CLUSTER_SCOPED, ...allAdapters(config)];
  const found = kinds.find(
    (each) => [each.kind.toLowerCase(), each.plural].includes(name) && (group ?? each.group) === each.group,
  );
  if (found) return found;
  throw new Error(
    `cannot explain a ${quote(word)}. Use any of: ${[...new Set(kinds.map(({ kind }) => kind.toLowerCase()))].join(', ')}`,
  );
}

/** For a claim or a namespace that is gone. */
function hintAtData({ name, namespace }: ObjectReference, type: Resource, view: View): string | undefined {
  const isItsClaim = (key = ''): boolean =>
    type === NAMESPACES ? key.startsWith(`${name}/`) : type === CLAIMS && key === objectKey({ namespace, name });
  const names = [...view.all(VOLUMES)].flatMap((volume) => (isItsClaim(volume.releasedBy) ? volume.name : [])).sort();
  if (names.length === 0) return undefined;
  return ` Its data is on the Released ${named('volume', names)}. Run: stowage explain pv/${clip(names[0] ?? '')}`;
}
