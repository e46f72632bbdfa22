import { CORE_SCHEMA, Type } from 'js-yaml';
import { parseConfig, type Config } from '../engine/index.js';
import { messageOf } from '../util.js';
import { InputError, nameOf, readText } from './files/text.js';
import { parseYaml } from './files/yaml.js';
import type { Warn } from './listing.js';
import type { Header } from './snapshot.js';

/** The most that a ConfigMap holds. */
const CONFIG_LIMIT = { mebibytes: 1, remedy: 'Is it the right file?' };

/** YAML 1.2, in which `mode: off` is a word, with merge keys. A repeated key is a mistake here. */
const CONFIG_DIALECT = {
  schema: CORE_SCHEMA.extend({
    implicit: [new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' })],
  }),
  lastKeyWins: false,
};

export async function loadConfig(file: string | undefined, env: NodeJS.ProcessEnv = process.env): Promise<Config> {
  const parsed = file === undefined ? undefined : await readConfigFile(file);
  return file === undefined ? parseConfig({}, env) : using(file, () => parseConfig(parsed, env));
}

/** Undefined for a file that is empty, or has only comments. */
async function readConfigFile(file: string): Promise<unknown> {
  const text = await readText(file, CONFIG_LIMIT).catch((cause: unknown) => Promise.reject(unusable(file, cause)));
  return using(file, () => parseConfigText(file, text));
}

function parseConfigText(name: string, text: string): unknown {
  const [first, second] = parseYaml(text, name, CONFIG_DIALECT).documents.filter(({ value }) => value !== null);
  if (second) throw new InputError({ file: name, line: second.line }, 'a second document starts here; use one.');
  return first?.value;
}

function using<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw unusable(name, cause);
  }
}

function unusable(name: string, cause: unknown): Error {
  return new Error(`cannot use the config ${name}:\n${messageOf(cause).replace(/^/gm, '  ')}`, { cause });
}

/**
 * The config for a CLI command, and a phrase for its origin: the file, or else the installed webhook. The chart decides
 * which namespaces and objects the webhook covers, so that applies even with a file.
 */
export async function chooseConfig(
  file: string | undefined,
  findWebhook: (isConfigNeeded: boolean) => Promise<Header['webhook'] | string>,
  warn?: Warn,
): Promise<{ config: Config; origin: string }> {
  const parsed = file === undefined ? undefined : await readConfigFile(file);
  // A failed export leaves an empty file, which must not hide the webhook's limits.
  if (file !== undefined && parsed === undefined) warn?.(`${nameOf(file)} is empty, and is not used.`);
  const webhook = await findWebhook(parsed === undefined);
  // The installed webhook always has an image for its sidecar.
  const env = { STOWAGE_IMAGE: 'stowage', ...(typeof webhook === 'object' && webhook.coverage), ...process.env };
  if (file !== undefined && parsed !== undefined)
    return { config: using(file, () => parseConfig(parsed, env)), origin: nameOf(file) };
  if (typeof webhook !== 'object')
    return { config: parseConfig({}, env), origin: `the defaults${webhook ? `, as ${webhook}` : ''}` };
  const name = `of the installed webhook ${webhook.name}`;
  const stored = using(name, () => parseConfigText(name, webhook.config));
  const withLimit = { KUBE_MAX_PD_VOLS: webhook.kubeMaxPdVols, ...env };
  const config = using(`${name}, so pass --config`, () => parseConfig(stored, withLimit));
  return { config, origin: `the installed webhook's (${webhook.name})` };
}
