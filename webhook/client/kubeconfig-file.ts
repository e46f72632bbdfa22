import { readFileSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { loadAll, YAMLException } from 'js-yaml';
import * as z from 'zod';
import { readShape } from '../kube/index.js';
import { tidy } from '../kube/tidy.js';
import { KUBERNETES_YAML } from '../kube/yaml.js';
import { messageOf } from '../util.js';

/** kubectl treats an empty string as unset. */
const text = z
  .string()
  .transform((value) => value || undefined)
  .optional();
const name = z.string().default('');

/** Paths in a kubeconfig are relative to its folder. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the type is the schema's own
function schemaIn(folder: string) {
  const path = text.transform((value) => value && resolve(folder, value)).optional();
  const cluster = z.object({
    server: text,
    'certificate-authority': path,
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': z.boolean().optional(),
    'tls-server-name': text,
    'proxy-url': text,
    extensions: z.array(z.object({ name, extension: z.unknown().optional() })).optional(),
  });
  const exec = z.object({
    apiVersion: text,
    // A bare name is looked up in PATH.
    command: name.transform((value) => (value.includes('/') || value.includes(sep) ? resolve(folder, value) : value)),
    args: z.array(z.string()).default([]),
    env: z.array(z.object({ name, value: z.string().default('') })).default([]),
    installHint: text,
    interactiveMode: text,
    provideClusterInfo: z.boolean().optional(),
  });
  const user = z.object({
    'client-certificate': path,
    'client-certificate-data': text,
    'client-key': path,
    'client-key-data': text,
    token: text,
    tokenFile: path,
    username: text,
    password: text,
    as: text,
    'as-uid': text,
    'as-groups': z.array(z.string()).optional(),
    'as-user-extra': z.record(z.string(), z.array(z.string())).optional(),
    'auth-provider': z.unknown().optional(),
    exec: exec.optional(),
  });
  const context = z.object({ cluster: text, user: text, namespace: text });
  return z.object({
    'current-context': text,
    clusters: z.array(z.object({ name, cluster: cluster.default({}) })).default([]),
    users: z.array(z.object({ name, user: user.default({}) })).default([]),
    contexts: z.array(z.object({ name, context: context.default({}) })).default([]),
  });
}

export type KubeconfigFile = z.output<ReturnType<typeof schemaIn>>;
export type ClusterEntry = KubeconfigFile['clusters'][number]['cluster'];
export type UserEntry = KubeconfigFile['users'][number]['user'];
export type ExecEntry = NonNullable<UserEntry['exec']>;

/**
 * The library's own reader drops `tokenFile` and most of impersonation, and refuses an empty file or an incomplete
 * entry that nothing uses.
 */
export function readKubeconfigFile(file: string): KubeconfigFile {
  try {
    const [content] = loadAll(legacyHookDecode(readFileSync(file)), null, { schema: KUBERNETES_YAML, json: true });
    tidy(content);
    return readShape(schemaIn(dirname(file)), content ?? {});
  } catch (cause) {
    // A YAML error's message goes on to quote the file, credentials included.
    const reason = cause instanceof YAMLException ? `line ${cause.mark.line + 1}: ${cause.reason}` : messageOf(cause);
    throw new Error(`cannot read the kubeconfig ${file}: ${reason}`, { cause });
  }
}
