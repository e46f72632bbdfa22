import type { z } from 'zod';
import { formatPath } from '../kube/index.js';
import { POOL_SETTINGS, type PoolSettings } from '../placement/index.js';
import { IGNORABLE_IDS, RULES, type LimitSettings } from '../rules/index.js';
import { learnSetting, listOf, modeName, oneOf, section, type LearnSettings, type Mode } from '../settings.js';
import { byName } from '../util.js';
import type { ViewSettings } from '../view/index.js';
import { workloadsSetting, type WorkloadSettings } from '../workloads/index.js';
import { coverageFrom, type Coverage } from './coverage.js';

/** Also holds every rule's settings, though the type names only those that a controller needs. */
export interface Config extends PoolSettings, WorkloadSettings, LearnSettings, Coverage, ViewSettings, LimitSettings {
  mode: Mode;
  /** From `check --mode`. */
  forcedMode?: Mode;
  rules: Partial<Record<string, Mode>>;
  ignore: string[];
  /** Stowage's own image. */
  image?: string;
}

const configFile = section({
  mode: modeName.default('enforce'),
  rules: section(Object.fromEntries(RULES.map(({ name }) => [name, modeName.optional()]))).default({}),
  ignore: listOf(oneOf(IGNORABLE_IDS as [string, ...string[]])),
  ...POOL_SETTINGS,
  workloads: workloadsSetting,
  learn: learnSetting,
  ...Object.fromEntries(RULES.toSorted(byName).flatMap(({ config }) => Object.entries(config?.keys ?? {}))),
});

/** Checks the parsed config file and fills in defaults. The error lists every fault with its path. */
export function parseConfig(file?: unknown, env: NodeJS.ProcessEnv = {}): Config {
  const { data, error } = configFile.safeParse(file ?? {});
  if (error) throw new Error(error.issues.flatMap(describeIssue).join('\n'));
  const podFacts = RULES.flatMap(({ podFact }) => podFact ?? []);
  const common: Config = { limits: [], ...data, podFacts, image: env.STOWAGE_IMAGE || undefined, ...coverageFrom(env) };
  return RULES.reduce((config, rule) => ({ ...config, ...rule.config?.fromEnvironment?.(config, env) }), common);
}

function describeIssue(issue: z.core.$ZodIssue): string[] {
  const paths = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path];
  return paths.map((path) => `${formatPath(path) || 'the config'}: ${issue.message}`);
}
