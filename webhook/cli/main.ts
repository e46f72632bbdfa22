#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { printableLines } from '../rules/wording.js';
import type { SelfTestOptions } from '../server/self-test.js';
import { messageOf } from '../util.js';
import type { CheckFlags } from './check.js';
import type { ChownOptions } from './chown.js';
import type { CleanupOptions } from './cleanup.js';
import type { ExplainFlags } from './explain.js';
import type { PlanFlags } from './plan.js';
import type { ReportFlags } from './report.js';
import type { ServeOptions } from './serve.js';
import type { SnapshotFlags } from './snapshot.js';

const EXIT_COULD_NOT_RUN = 2;

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };

function port(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65535) throw new InvalidArgumentError('Expected a port, 0 to 65535.');
  return Number(value);
}

function groupId(value: string): number {
  // The highest 32-bit value means "no change" to chown.
  if (!/^\d+$/.test(value) || Number(value) >= 2 ** 32 - 1)
    throw new InvalidArgumentError('Expected a numeric group ID.');
  return Number(value);
}

function commaSeparated(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',').flatMap((item) => item.trim() || [])];
}

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function seconds(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError('Expected a whole number of seconds.');
  return Number(value);
}

const MS_PER_UNIT: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

function duration(value: string): number {
  if (!/^(\d+[smhdw])+$/.test(value)) throw new InvalidArgumentError('Expected a duration, such as 90m, 36h or 7d.');
  return [...value.matchAll(/(\d+)(\D)/g)].reduce(
    (sum, [, n, unit = '']) => sum + Number(n) * (MS_PER_UNIT[unit] ?? 0),
    0,
  );
}

function outputOption(...formats: string[]): Option {
  return new Option('-o, --output <format>', 'the output format').choices(formats).default(formats[0]);
}

function withKubeconfig(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig of the live cluster (default: as kubectl finds it)')
    .option('--context <name>', 'the kubeconfig context to use');
}

function withSourceAndConfig(command: Command): Command {
  const cluster = new Option(
    '--cluster <path>',
    'read the cluster from this snapshot, file or folder, and not from the API server',
  );
  command.addOption(cluster.conflicts(['kubeconfig', 'context']));
  return withKubeconfig(command).option('--config <file>', "Stowage's configuration");
}

const program = new Command('stowage')
  .description('Stops Kubernetes storage failures at kubectl apply.')
  .version(version)
  .exitOverride();

// Each command imports its code when it runs, so that none loads another's dependencies.
withSourceAndConfig(program.command('serve').description('run the admission webhook'))
  .option('--host <host>', 'the address to listen on (default: all in a pod, else 127.0.0.1)')
  .option('--port <port>', 'the HTTPS port for /mutate and /validate', port, 8443)
  .option('--ops-port <port>', 'the HTTP port for /healthz, /readyz and /metrics', port, 8080)
  .option('--tls-cert <file>', 'the serving certificate, in PEM; reloaded when it changes')
  .option('--tls-key <file>', 'its private key, in PEM')
  .option('--webhook-configuration <name>', 'answer only the API server, by a secret path in the webhooks of this name')
  .action(async (options: ServeOptions) => {
    await (await import('./serve.js')).serve(options);
  });

program
  .command('chown')
  .description('give volumes to a group as the kubelet does for fsGroup, safely beside a running app')
  .argument('<path...>', "the volumes' roots")
  .requiredOption('--group <gid>', 'the numeric group', groupId)
  .option('--full', 'walk even a volume whose root says that it is finished, as after a restore')
  .option('--stay', 'idle afterwards until SIGTERM, even if the walk failed, as a sidecar must')
  .option(
    '--state <file>',
    "write this once the roots are usable; it tells a restarted walk how far it got, and which changes are the app's",
  )
  .addHelpText(
    'after',
    '\nExits 0 when every volume has the group, 1 when one does not, 2 on bad usage and 143 on SIGTERM.',
  )
  .action(async (paths: string[], options: ChownOptions) => (await import('./chown.js')).chown(paths, options));

withSourceAndConfig(program.command('check').description('judge manifests as the webhook would'))
  .argument('<path...>', 'files, folders, kustomizations, charts, or - for standard input')
  .option('-n, --namespace <name>', "the namespace of objects that name none (default: the context's, else default)")
  .addOption(outputOption('text', 'json', 'sarif', 'junit', 'github'))
  .addOption(
    new Option('--mode <mode>', "replace the config's and the namespaces' modes, except off").choices([
      'enforce',
      'warn',
    ]),
  )
  .option('--ignore <ids>', "silence these warnings too, besides the config's; comma-separated", commaSeparated)
  .option('--stdin-name <path>', "the file that standard input stands for, or a rendered chart's folder")
  .option('--strict', 'fail on warnings too')
  .option(
    '--base <path>',
    'a checkout from before the change: fail only on new findings, and judge removed objects as deletions',
  )
  .option(
    '--exclude <glob>',
    'leave these paths out; a glob without a slash matches a name at any depth; may be repeated',
    repeated,
  )
  .option('--fix', 'apply the edits that have one right answer, and judge again')
  .addOption(new Option('--no-cluster', 'run only what needs no cluster').conflicts(['kubeconfig', 'context']))
  .option('--max-age <duration>', 'fail if the snapshot is older than this, such as 36h or 7d', duration)
  .addHelpText('after', '\nExits 0 if everything is admitted, 1 if something is denied, and 2 if it could not check.')
  .action(async (paths: string[], options: CheckFlags) => (await import('./check.js')).check(paths, options, version));

withSourceAndConfig(
  program
    .command('explain')
    .description('say what is wrong with the storage of a pod, workload, claim, volume, namespace or node'),
)
  .argument('<kind/name>', 'such as pod/db-0, statefulset/db, pvc/data, pv/disk-7, ns/shop or node/a')
  .argument('[name]', 'the name, if the kind was given alone')
  .option('-n, --namespace <name>', "its namespace (default: the context's, else default)")
  .addOption(outputOption('text', 'json'))
  .addHelpText('after', '\nExits 1 if it names a storage cause, 0 if it finds none, and 2 if it could not check.')
  .action(async (target: string, name: string | undefined, options: ExplainFlags) =>
    (await import('./explain.js')).explain(target, name, options),
  );

withSourceAndConfig(program.command('report').description("audit the cluster's stuck pods, attach slots and volumes"))
  .option('-n, --namespace <name>', "judge only this namespace's pods and workloads")
  .addOption(outputOption('text', 'json', 'policyreport'))
  .addOption(
    new Option('--publish', 'store the policy reports in the cluster, and print only what changed').conflicts([
      'cluster',
      'namespace',
    ]),
  )
  .action(async (options: ReportFlags) => (await import('./report.js')).report(options));

const plan = program.command('plan').description('say what would happen to pods with volumes if some nodes went');
for (const [action, description] of [
  ['drain', 'say what happens if these nodes are drained, and come back later'],
  ['remove', 'say what happens if these nodes go for good, as a retired group or a lost zone does'],
] as const) {
  withSourceAndConfig(plan.command(action).description(description))
    .argument('[node...]', 'the nodes')
    .option('-l, --selector <selector>', 'choose the nodes by label, as kubectl does')
    .option('--replace-with <instance-type>', 'bring a node of this type for each one that goes')
    .addOption(outputOption('text', 'json'))
    .addHelpText(
      'after',
      '\nExits 0 if every pod with volumes has a place and no data is lost, 1 if not, and 2 if it could not check.',
    )
    .action(async (nodes: string[], options: PlanFlags) => (await import('./plan.js')).plan(action, nodes, options));
}

withKubeconfig(program.command('snapshot').description('print a snapshot of the cluster, for use with --cluster'))
  .addOption(outputOption('json', 'yaml'))
  .action(async (options: SnapshotFlags) => (await import('./snapshot.js')).snapshot(options));

withKubeconfig(
  program.command('cleanup').description('after an uninstall, lift the caps and remove the policy reports'),
)
  .option('--after <namespace/name>', 'do nothing unless this Deployment is gone within 20 s')
  .action(async (options: CleanupOptions) => (await import('./cleanup.js')).cleanup(options));

withKubeconfig(program.command('self-test').description('check by a dry run that the installed webhook gets reviews'))
  .argument('<name>', 'the name of both webhook configurations, usually stowage')
  .option('-n, --namespace <name>', 'a namespace that Stowage reviews', 'default')
  .option('--image <image>', "the pod's image, which is never pulled", 'stowage')
  .option('--timeout <seconds>', 'how long to keep trying', seconds, 30)
  .action(async (name: string, options: SelfTestOptions) =>
    (await import('../server/self-test.js')).selfTest(name, options),
  );

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : EXIT_COULD_NOT_RUN);
  console.error(`stowage: ${printableLines(messageOf(error))}`);
  process.exit(EXIT_COULD_NOT_RUN);
}
