import { CORE_SCHEMA, Type } from 'js-yaml';
import { parseConfig, type Config } from '../engine/index.js';
import { messageOf } from '../util.js';
import { InputError, readText } from './input/text.js';
import { parseYaml } from './input/yaml.js';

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
  if (file === undefined) return parseConfig({}, env);
  try {
    const { documents } = parseYaml(await readText(file, CONFIG_LIMIT), file, CONFIG_DIALECT);
    const [first, second] = documents.filter(({ value }) => value !== null);
    if (second) throw new InputError({ file, line: second.line }, 'a second document starts here; use one.');
    return parseConfig(first?.value, env);
  } catch (cause) {
    throw new Error(`cannot use the config ${file}:\n${messageOf(cause).replace(/^/gm, '  ')}`, { cause });
  }
}

/** For a command that only predicts patches. The installed webhook always has an image for its sidecar. */
export function loadConfigToPredict(file: string | undefined): Promise<Config> {
  return loadConfig(file, { STOWAGE_IMAGE: 'stowage', ...process.env });
}
