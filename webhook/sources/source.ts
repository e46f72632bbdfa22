import { hasStatus, type ApiClient } from '../client/index.js';
import type { KubeconfigOptions } from '../client/kubeconfig.js';
import type { Config } from '../engine/index.js';
import type { Resource } from '../kube/index.js';
import { someOf } from '../rules/index.js';
import {
  KINDS,
  NO_CLUSTER,
  NO_SETTINGS,
  selectionOf,
  type AutoscalerSettings,
  type WritableView,
} from '../view/index.js';
import { allAdapters } from '../workloads/index.js';
import { readClusterFile } from './cluster-file.js';
import { chooseConfig } from './config-file.js';
import { findInstallation } from './installation.js';
import { describeFailure, emptyView, markUnread, resourceNameOf, visitAll } from './listing.js';
import type { Listed, Visitor, Warn } from './listing.js';
import type { Header } from './snapshot.js';

/** The SOURCE flags: a file, or else the live cluster. For `check`, `cluster` may be false for none at all. */
export interface SourceOptions extends KubeconfigOptions {
  cluster?: string | false;
  config?: string;
  warn?: Warn;
}

/** The cluster and the config that a command used. */
export interface Basis {
  /** The kubeconfig's name for it. Unknown for a file that is no snapshot of version 2. */
  cluster?: string;
  /** The date of the snapshot. */
  takenAt?: string;
  /** Where the config came from, as a phrase. */
  config: string;
}

const BIND_THE_READER = "The chart's reader role has every right that this needs.";

/** The Kubernetes library is large and slow to load, so it is imported only for a live cluster. */
export async function connect(options: KubeconfigOptions): Promise<ApiClient> {
  const [{ ApiClient }, { loadKubeconfig }] = await Promise.all([
    import('../client/client.js'),
    import('../client/kubeconfig.js'),
  ]);
  return new ApiClient(loadKubeconfig(options));
}

/** A cluster that is read once, with the config that goes with it. */
export interface Source {
  config: Config;
  basis: Basis;
  warn?: Warn;
  live?: LiveSource;
  /** Whether some pods or workloads could not be read. Ask after `read`. */
  lacksWorkloads(): boolean;
  /** Fills the view. `visit` gets every object of a file, or the objects of `kinds` and `others` in a live cluster. */
  read(visit: Visitor, others: readonly Listed[], kinds?: readonly Listed[]): Promise<WritableView>;
}

export class LiveSource {
  /** The optional kinds that it has no permission to list. */
  readonly unread = new Set<string>();
  webhook?: Header['webhook'];
  settings: AutoscalerSettings = NO_SETTINGS;

  constructor(
    readonly client: ApiClient,
    private readonly warn?: Warn,
  ) {}

  /** Only the kinds that the view requires must be readable. */
  async visit(kinds: readonly Listed[], visit: Visitor): Promise<void> {
    const forbidden: string[] = [];
    for (const kind of kinds.flatMap((each) => selectionOf(each, this.settings) ?? [])) {
      await visitAll(this.client, kind, visit).catch((error: unknown) => {
        if (!hasStatus((error as Error).cause, 403) || isRequired(kind)) throw error;
        if (!this.unread.has(resourceNameOf(kind))) forbidden.push(resourceNameOf(kind));
        this.unread.add(resourceNameOf(kind));
      });
    }
    if (forbidden.length > 0)
      this.warn?.(`no permission to list ${someOf(forbidden, 20)}, so they count as unknown. ${BIND_THE_READER}`);
  }

  /** The installed webhook, or a clause that says why there is none. */
  async findWebhook(isConfigNeeded: boolean): Promise<Header['webhook'] | string> {
    try {
      return (this.webhook = await findInstallation(this.client)) ?? 'no webhook is installed';
    } catch (error) {
      if (!hasStatus(error, 403))
        throw new Error(`cannot read the cluster: ${describeFailure(error)}`, { cause: error });
      if (isConfigNeeded)
        this.warn?.(
          `no permission to read the installed webhook's config, so its limits and pools are missing. ${BIND_THE_READER}`,
        );
      return "the installed webhook's may not be read";
    }
  }
}

function isRequired({ group, kind }: Resource): boolean {
  return KINDS.some((each) => each.group === group && each.kind === kind && !each.isAdvisory);
}

export async function withSource<T>(options: SourceOptions, use: (source: Source) => Promise<T>): Promise<T> {
  if (options.cluster === false) return use(await openNothing(options));
  if (options.cluster !== undefined) return use(await openFile(options.cluster, options));
  const client = await connect(options);
  try {
    return await use(await openLive(new LiveSource(client, options.warn), options));
  } finally {
    client.close();
  }
}

async function openNothing({ config: configFile, warn }: SourceOptions): Promise<Source> {
  const { config, origin } = await chooseConfig(configFile, () => Promise.resolve(undefined), warn);
  const view = emptyView(config, warn);
  for (const kind of KINDS) view.unknown.set(kind, NO_CLUSTER);
  return { config, basis: { config: origin }, warn, lacksWorkloads: () => true, read: () => Promise.resolve(view) };
}

async function openFile(file: string, { config: configFile, warn }: SourceOptions): Promise<Source> {
  const { header, lackedKinds, load } = await readClusterFile(file);
  const webhook = header && (header.webhook ?? 'the snapshot has none');
  const { config, origin } = await chooseConfig(configFile, () => Promise.resolve(webhook), warn);
  const basis = { cluster: header?.cluster, takenAt: header?.takenAt, config: origin };
  const lacksWorkloads = (): boolean => includesWorkloads([...(header?.unread ?? []), ...lackedKinds], config);
  return {
    config,
    basis,
    warn,
    lacksWorkloads,
    read: (visit) => Promise.resolve(warnIfEmpty(load(config, warn, visit), warn)),
  };
}

async function openLive(live: LiveSource, { config: configFile, warn }: SourceOptions): Promise<Source> {
  const { config, origin } = await chooseConfig(configFile, (isNeeded) => live.findWebhook(isNeeded), warn);
  live.settings = config;
  const read: Source['read'] = async (visit, others, kinds = KINDS) => {
    const view = emptyView(config, warn);
    await live.visit([...kinds, ...others], (object) => {
      view.put(object);
      visit(object);
    });
    markUnread(view, [...live.unread]);
    return warnIfEmpty(view, warn);
  };
  const lacksWorkloads = (): boolean => includesWorkloads([...live.unread], config);
  return { config, basis: { cluster: live.client.clusterName, config: origin }, warn, live, lacksWorkloads, read };
}

function includesWorkloads(names: string[], config: Config): boolean {
  return allAdapters(config).some((each) => names.includes(resourceNameOf(each)) || names.includes(each.kind));
}

function warnIfEmpty(view: WritableView, warn?: Warn): WritableView {
  if (view.nodes.size === 0) warn?.('the cluster has no nodes, so only its pools can say what fits.');
  return view;
}
