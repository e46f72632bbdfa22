// What `helm test` runs. Stowage fails open, so only a warning from it proves that it reviewed the pod.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { ApiError, type ApiClient } from '../client/index.js';
import type { KubeconfigOptions } from '../client/kubeconfig.js';
import { pathOf } from '../kube/index.js';
import { printableLines, UNKNOWN_CALLER } from '../rules/index.js';
import { connect } from '../sources/index.js';
import { messageOf } from '../util.js';
import { PODS, SKIP } from '../view/index.js';
import { hideSecretPaths, isSecretPath, SECRET_PATH_LABEL } from './paths.js';

const RETRY_MS = 1_000;
/** Longer than both webhooks' longest timeouts together. */
const REQUEST_TIMEOUT_MS = 65_000;

export interface SelfTestOptions extends KubeconfigOptions {
  namespace: string;
  image: string;
  timeout: number;
}

/** `name` is that of both webhook configurations. Retries, since a new install takes a moment to be reachable. */
export async function selfTest(name: string, options: SelfTestOptions): Promise<void> {
  const client = await connect(options);
  const deadline = performance.now() + options.timeout * 1000;
  for (;;) {
    try {
      const configurations = await readConfigurations(client, name);
      requireOneDestination(configurations, name);
      await requireReview(client, options);
      requireSecretPaths(configurations, name);
      console.log(`Stowage reviewed a dry run of a pod in the namespace ${options.namespace}.`);
      return;
    } catch (error) {
      if (performance.now() + RETRY_MS > deadline) {
        console.error(`stowage: ${printableLines(hideSecretPaths(messageOf(error)))}`);
        process.exitCode = 1;
        return;
      }
    }
    await sleep(RETRY_MS);
  }
}

const configurationSchema = z.object({
  metadata: z.object({ labels: z.record(z.string(), z.string()).optional() }),
  webhooks: z.array(
    z.object({
      clientConfig: z.object({
        caBundle: z.string().optional(),
        service: z
          .object({ namespace: z.string(), name: z.string(), port: z.number(), path: z.string().optional() })
          .optional(),
      }),
    }),
  ),
});

type Configuration = z.output<typeof configurationSchema>;

async function readConfigurations(client: ApiClient, name: string): Promise<Configuration[]> {
  const configurations: Configuration[] = [];
  for (const plural of ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations']) {
    const stored = await client
      .request('GET', `/apis/admissionregistration.k8s.io/v1/${plural}/${name}`)
      .catch((cause: unknown) => {
        throw new Error(`cannot read a webhook configuration: ${messageOf(cause)}`, { cause });
      });
    configurations.push(configurationSchema.parse(stored));
  }
  return configurations;
}

/** The mutating webhook gives no sign for an unpatched pod, so check that it has the same Service and caBundle. */
function requireOneDestination(configurations: Configuration[], name: string): void {
  const destinations = configurations
    .flatMap(({ webhooks }) => webhooks)
    .map(({ clientConfig: { caBundle, service } }) => JSON.stringify({ caBundle, ...service, path: undefined }));
  if (new Set(destinations).size > 1)
    throw new Error(`the webhooks of ${name} differ in their Service or their caBundle.`);
}

function requireSecretPaths(configurations: Configuration[], name: string): void {
  const services = configurations
    .filter(({ metadata }) => metadata.labels?.[SECRET_PATH_LABEL] === 'true')
    .flatMap(({ webhooks }) => webhooks.flatMap(({ clientConfig }) => clientConfig.service ?? []));
  if (services.every(({ path }) => isSecretPath(path))) return;
  throw new Error(
    `the webhooks of ${name} have no secret path, so any pod can ask Stowage for a review. Stowage sets one once the ` +
      'pods of its older release are gone. Its log names those pods, or says why it cannot set the path.',
  );
}

async function requireReview(client: ApiClient, { namespace, image }: SelfTestOptions): Promise<void> {
  const token = `self-test-${randomUUID().slice(0, 8)}`;
  const warnings: string[] = [];
  const refusal = await client
    .request('POST', pathOf(PODS, undefined, namespace), {
      body: probe(token, image),
      query: { dryRun: 'All' },
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      onWarning: (warning) => warnings.push(warning),
    })
    .then(
      () => undefined,
      (error: unknown) => (error instanceof ApiError ? error.message : Promise.reject(error as Error)),
    );
  // Stowage's messages end with a finding's ID. They count even if a quota or another webhook then refuses the pod.
  const findings = warnings.filter((warning) => /\[[a-z-]+\/[a-z-]+\]"$/.test(warning));
  // Check this first, since only the mutating webhook may be failing to recognise the caller.
  if (findings.some((finding) => finding.includes(`[${UNKNOWN_CALLER.id}]`))) {
    throw new Error(
      'Stowage does not recognise the API server, and so admits objects unchecked. It must be able to get, watch and ' +
        'patch its two webhook configurations, to keep a secret in their paths. Its log says what fails.',
    );
  }
  if (findings.some((finding) => finding.includes(token))) return;
  if (findings.length > 0) throw new Error(`Stowage answered, but did not judge the pod: ${findings.join(' ')}`);
  if (refusal !== undefined) throw new Error(`the dry run failed with no word from Stowage: ${refusal}`);
  throw new Error(
    `a pod in the namespace ${namespace} was admitted with no word from Stowage. Check that its pods are ready, and ` +
      'that no firewall or NetworkPolicy keeps the API server from them. If Stowage is off in that namespace or ' +
      "leaves it out, set the chart's tests.namespace to another.",
  );
}

/** The token is both an unknown rule and a missing claim, so one warning remains if the config ignores the other. */
function probe(token: string, image: string): object {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  return {
    metadata: { generateName: 'stowage-probe-', annotations: { [SKIP]: token } },
    spec: {
      automountServiceAccountToken: false,
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [{ name: 'probe', image, securityContext }],
      volumes: [{ name: 'probe', persistentVolumeClaim: { claimName: token } }],
    },
  };
}
