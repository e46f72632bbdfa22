import { explainTarget, type ExplainOptions } from '../commands/explain/index.js';
import { formatExplanation } from '../outputs/explain.js';
import { withProgress } from '../outputs/progress.js';
import { painter, print, toJson, warn } from '../outputs/terminal.js';

export type ExplainFlags = ExplainOptions & { output: 'text' | 'json' };

export async function explain(target: string, name: string | undefined, flags: ExplainFlags): Promise<void> {
  const whole = name === undefined ? target : `${target}/${name}`;
  const { basis, ...found } = await withProgress(() => explainTarget(whole, { ...flags, warn }));
  const { accounts } = found;
  const exitCode = accounts.some(({ cause }) => cause) ? 1 : accounts.some(({ notChecked }) => notChecked) ? 2 : 0;
  await print(
    flags.output === 'json' ? [toJson({ exitCode, basis, ...found })] : formatExplanation(found, basis, painter()),
  );
  process.exitCode = exitCode;
}
