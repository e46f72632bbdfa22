import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { parseConfig, type Config } from '../config.js';
import { messageOf } from '../shape.js';

export async function loadConfig(file: string | undefined, env: NodeJS.ProcessEnv = process.env): Promise<Config> {
  if (file === undefined) return parseConfig({}, env);
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
    // A key with nothing after it, as when all its entries are commented out, is the same as no key.
    const content: unknown = parse(text, (_key, value: unknown) => value ?? undefined, { merge: true });
    return parseConfig(content, env);
  } catch (cause) {
    throw new Error(`cannot use the config ${file}:\n${messageOf(cause).replace(/^/gm, '  ')}`, { cause });
  }
}
