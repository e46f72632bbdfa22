import { planFor, type Plan, type PlanOptions } from '../commands/plan.js';
import { formatPlan } from '../outputs/plan.js';
import { withProgress } from '../outputs/progress.js';
import { painter, print, toJson, warn } from '../outputs/terminal.js';
import { keepHeapSmall } from './heap.js';

export type PlanFlags = PlanOptions & { output: 'text' | 'json' };

export async function plan(action: Plan['action'], nodes: string[], flags: PlanFlags): Promise<void> {
  keepHeapSmall();
  const found = await withProgress(() => planFor(action, nodes, { ...flags, warn }));
  await print(flags.output === 'json' ? [toJson(found)] : formatPlan(found, painter()));
  process.exitCode = found.exitCode;
}
