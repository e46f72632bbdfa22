import { readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf } from '../util.js';
import { ExecPlugin } from './exec-plugin.js';
import type { ClusterEntry, UserEntry } from './kubeconfig-file.js';
import { proxyFor } from './proxy.js';
import { systemRoots } from './system-roots.js';

export interface Context {
  name: string;
  clusterName?: string;
  namespace?: string;
  cluster: ClusterEntry;
  user: UserEntry;
}

/** A KubeConfig of one context, with the client-go behaviour that the library lacks. */
export class Connection extends KubeConfig {
  readonly plugin?: ExecPlugin;
  private readonly impersonation: OutgoingHttpHeaders;
  private readonly roots?: string;
  private readonly tokenFile?: string;
  private token?: string;

  constructor({ name, clusterName = name, namespace, cluster, user: stated }: Context) {
    super();
    const server = cluster.server ?? '';
    if (!/^https?:/.test(server) || !URL.canParse(server)) {
      throw new Error(`the server of its cluster must be a URL that starts with https:// or http://`);
    }
    const isSecure = server.startsWith('https:');
    // Like kubectl, Stowage sends no credentials over plain HTTP.
    const user = isSecure ? stated : {};
    const [caFile, caData] = [cluster['certificate-authority'], cluster['certificate-authority-data']];
    const [certFile, certData] = [user['client-certificate'], user['client-certificate-data']];
    // The library refuses a plain HTTP server, such as `kubectl proxy`, unless it is marked this way.
    const skipTLSVerify = !isSecure || cluster['insecure-skip-tls-verify'] === true;
    const [tlsServerName, proxyUrl] = [cluster['tls-server-name'], proxyFor(new URL(server), cluster['proxy-url'])];

    this.clusters = [{ name: clusterName, server, caFile, caData, skipTLSVerify, tlsServerName, proxyUrl }];
    const key = { keyFile: user['client-key'], keyData: user['client-key-data'] };
    const basic = { username: user.username, password: user.password ?? '' };
    this.users = [{ name, certFile, certData, ...key, ...basic, authProvider: user['auth-provider'] }];
    this.contexts = [{ name, cluster: clusterName, user: name, namespace }];
    this.currentContext = name;

    this.impersonation = impersonationOf(stated);
    [this.token, this.tokenFile] = [user.token, user.tokenFile];
    if (!skipTLSVerify && !caFile && !caData) this.roots = systemRoots();
    const hasOwnCredentials = user.token ?? user.tokenFile ?? user.username ?? certFile ?? certData;
    if (user.exec && !hasOwnCredentials) this.plugin = new ExecPlugin(user.exec, cluster);
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    const credential = await this.plugin?.credential();
    const token = credential?.token || this.currentToken();
    const authorization = token ? { Authorization: `Bearer ${token}` } : {};
    options.headers = { ...(options.headers as OutgoingHttpHeaders), ...this.impersonation, ...authorization };
    options.ca = this.roots;
    options.cert = credential?.clientCertificateData;
    options.key = credential?.clientKeyData;
    // Last, since it copies the TLS options into the agent that it makes.
    await super.applyToHTTPSOptions(options);
  }

  /** `tokenFile` takes precedence over `token`. While the file is being replaced, the last token is used. */
  private currentToken(): string | undefined {
    if (this.tokenFile === undefined) return this.token;
    try {
      const token = readFileSync(this.tokenFile, 'utf8').trim();
      if (!token) throw new Error(`${this.tokenFile} is empty`);
      this.token = token;
    } catch (cause) {
      if (!this.token) throw new Error(`cannot read the token file: ${messageOf(cause)}`, { cause });
    }
    return this.token;
  }
}

function impersonationOf(user: UserEntry): OutgoingHttpHeaders {
  const { as, 'as-uid': uid, 'as-groups': groups = [], 'as-user-extra': extra = {} } = user;
  const values: [string, string[]][] = [
    ['User', as ? [as] : []],
    ['Uid', uid ? [uid] : []],
    ['Group', groups],
    ...Object.entries(extra).map(([key, list]): [string, string[]] => [`Extra-${encodeURIComponent(key)}`, list]),
  ];
  const stated = values.filter(([, list]) => list.length > 0);
  if (!as && stated.length > 0) throw new Error('as-uid, as-groups and as-user-extra need a user name under `as`');
  // Node writes a header as Latin-1, and the API server reads it as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(stated.map(([name, list]) => [`Impersonate-${name}`, list.map(asBytes)]));
}
