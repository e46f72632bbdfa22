import { Engine, type Config } from '../../engine/index.js';
import { allPools } from '../../placement/index.js';
import { IGNORABLE_IDS, quote } from '../../rules/index.js';
import { InputError, kindsForReviews, nameOf, readManifests, withSource } from '../../sources/index.js';
import type { SourceOptions } from '../../sources/index.js';
import { POD_AUTOSCALERS, type View } from '../../view/index.js';
import { isPending, Manifests } from './manifests.js';
import { runOf, type Run } from './run.js';

export interface CheckOptions extends SourceOptions {
  namespace?: string;
  stdinName?: string;
  strict?: boolean;
  /** These two let a pipeline be stricter, or quieter, than the installed webhook. */
  mode?: 'enforce' | 'warn';
  ignore?: string[];
}

export async function runCheck(paths: string[], options: CheckOptions): Promise<Run> {
  const ownFiles = [options.cluster, options.config].filter((file) => file !== undefined);
  if ([...new Set(paths), ...ownFiles].filter((path) => path === '-').length > 1) {
    throw new Error('only one of the manifests, --cluster and --config can be standard input (-)');
  }
  if (options.stdinName !== undefined && !paths.includes('-')) {
    throw new Error('--stdin-name names standard input, but no path is -');
  }
  const entries = await readManifests(paths, ownFiles, options.stdinName);
  return withSource(options, async (source) => {
    const config = withFlags(source.config, options);
    const manifests = new Manifests(entries, config);
    const before = await source.read(manifests.visit, manifests.workloadKinds(), [
      ...kindsForReviews(config),
      POD_AUTOSCALERS,
    ]);
    const view = before.fork();
    view.shares.onGap = before.shares.onGap;
    const steps = manifests.applyTo(view, { requested: options.namespace, fallback: source.live?.client.namespace });
    if (options.cluster !== undefined && steps.some(isPending)) requireTargets(options.cluster, view, config);
    const results = await manifests.judge(steps, new Engine({ view, find: manifests.find }, config), before);
    return runOf(results, options.strict ?? false, source.basis);
  });
}

function withFlags(config: Config, { mode, ignore = [] }: CheckOptions): Config {
  const unknown = ignore.find((id) => !IGNORABLE_IDS.includes(id));
  if (unknown !== undefined)
    throw new Error(`--ignore: ${quote(unknown)} is no finding. Use any of: ${IGNORABLE_IDS.join(', ')}`);
  return { ...config, forcedMode: mode, ignore: [...config.ignore, ...ignore] };
}

/** With no nodes or pools no pod could be denied, so a cluster file that lost its nodes would pass every change. */
function requireTargets(file: string, view: View, config: Config): void {
  if (view.nodes.size > 0 || allPools(view, config).length > 0) return;
  const remedy = 'Take it with `stowage snapshot`, or list the node groups under `pools` in the config.';
  throw new InputError({ file: nameOf(file) }, `has no nodes and no pools to judge the pods against. ${remedy}`);
}
