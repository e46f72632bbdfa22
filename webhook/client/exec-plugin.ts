import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { parseJsonAs } from '../kube/index.js';
import { messageOf } from '../util.js';
import type { ClusterEntry, ExecEntry } from './kubeconfig-file.js';

const API_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const INTERACTIVE_MODES = ['Never', 'IfAvailable', 'Always'];
/** The cluster's extension of this name is handed to the plugin. */
const EXTENSION = 'client.authentication.k8s.io/exec';

const optional = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const answerSchema = z.object({
  apiVersion: z.string(),
  status: z.object({
    token: optional,
    clientCertificateData: optional,
    clientKeyData: optional,
    expirationTimestamp: optional,
  }),
});

type Credential = z.output<typeof answerSchema>['status'];

/**
 * Runs a kubeconfig's credential plugin as client-go does. The library's runner gives it no KUBERNETES_EXEC_INFO, hides
 * its prompts, and starts it again for every request unless its answer has an expiry.
 */
export class ExecPlugin {
  /** Requests share one run, since it may ask the user to sign in. */
  private running?: Promise<Credential>;
  private last?: Credential;

  constructor(
    private readonly exec: ExecEntry,
    private readonly cluster: ClusterEntry,
  ) {
    const requireOneOf = (field: string, value: string, allowed: string[]): void => {
      if (!allowed.includes(value)) throw new Error(`exec.${field} must be one of: ${allowed.join(', ')}`);
    };
    if (!exec.command) throw new Error('exec.command is missing');
    requireOneOf('apiVersion', exec.apiVersion ?? '', API_VERSIONS);
    requireOneOf('interactiveMode', exec.interactiveMode ?? 'IfAvailable', INTERACTIVE_MODES);
  }

  /** A credential with no expiry lasts until the API server refuses it. */
  get hasExpired(): boolean {
    return Date.parse(this.last?.expirationTimestamp ?? '') <= Date.now();
  }

  forget(): void {
    this.last = undefined;
  }

  async credential(): Promise<Credential> {
    if (this.last && !this.hasExpired) return this.last;
    try {
      return (this.last = await (this.running ??= this.run().finally(() => (this.running = undefined))));
    } catch (cause) {
      const { command, installHint = '' } = this.exec;
      const isAbsent = (cause as NodeJS.ErrnoException).code === 'ENOENT' && 'spawnargs' in (cause as Error);
      const reason = isAbsent ? `it was not found. ${installHint}`.trimEnd() : messageOf(cause);
      throw new Error(`no credentials from the plugin ${command}: ${reason}`, { cause });
    }
  }

  private async run(): Promise<Credential> {
    const { apiVersion, command, args, env, interactiveMode, provideClusterInfo } = this.exec;
    const interactive = interactiveMode !== 'Never' && isatty(0);
    if (interactiveMode === 'Always' && !interactive) throw new Error('it needs a terminal as standard input');
    const cluster = provideClusterInfo ? await this.clusterInfo() : undefined;
    const child = spawn(command, args, {
      env: {
        ...process.env,
        ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
        KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec: { cluster, interactive } }),
      },
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    });
    const [output] = await Promise.all([text(child.stdout), once(child, 'close')]);
    if (child.exitCode !== 0) throw new Error(`it ended with ${child.signalCode ?? `exit code ${child.exitCode}`}`);

    // No error quotes the output, which may hold a token.
    const answer = parseJsonAs(answerSchema, output);
    if (!answer || answer.apiVersion !== apiVersion) throw new Error(`it printed no ExecCredential of ${apiVersion}`);
    const { token, clientCertificateData: certificate, clientKeyData: key } = answer.status;
    if (!certificate !== !key || !(token ?? key)) throw new Error('it gave no token, or no certificate with its key');
    return answer.status;
  }

  private async clusterInfo(): Promise<object> {
    const { extensions, 'certificate-authority': caFile, ...fields } = this.cluster;
    return {
      ...fields,
      ...(caFile && { 'certificate-authority-data': await readFile(caFile, 'base64') }),
      config: extensions?.find(({ name }) => name === EXTENSION)?.extension ?? null,
    };
  }
}
