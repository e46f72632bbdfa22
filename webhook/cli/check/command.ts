import { loadConfigToPredict } from '../config-file.js';
import { painter, print } from '../output.js';
import { ALL_WORKLOAD_KINDS, readCluster } from '../read-cluster.js';
import type { SourceOptions } from '../source.js';
import { formatJson } from './formats/json.js';
import { formatJunit } from './formats/junit.js';
import { formatSarif } from './formats/sarif.js';
import { formatText } from './formats/text.js';
import { ManifestJudge } from './judge.js';
import { readManifests } from './manifests.js';
import { exitCodeOf, runOf, type Run } from './result.js';

export interface CheckOptions extends SourceOptions {
  config?: string;
  namespace?: string;
  output: 'text' | 'json' | 'sarif' | 'junit';
  strict?: boolean;
}

export async function check(paths: string[], options: CheckOptions, version: string): Promise<void> {
  const run = await runCheck(paths, options);
  const formats = {
    text: () => formatText(run, painter()),
    json: () => [formatJson(run)],
    sarif: () => [formatSarif(run, version)],
    junit: () => formatJunit(run),
  };
  await print(formats[options.output]());
  process.exitCode = exitCodeOf(run);
}

export async function runCheck(paths: string[], options: Omit<CheckOptions, 'output'>): Promise<Run> {
  const ownFiles = [options.cluster, options.config].filter((file) => file !== undefined);
  if ([...new Set(paths), ...ownFiles].filter((path) => path === '-').length > 1) {
    throw new Error('only one of the manifests, --cluster and --config can be standard input (-)');
  }
  const config = await loadConfigToPredict(options.config);
  const judge = new ManifestJudge(await readManifests(paths, ownFiles));
  const workloadKinds = ALL_WORKLOAD_KINDS.filter((kind) => judge.hasKind(kind));
  const { store, namespace } = await readCluster(options, { visit: judge.visit, workloadKinds });
  const results = await judge.judge(store, config, { requested: options.namespace, fallback: namespace });
  return runOf(results, options.strict ?? false);
}
