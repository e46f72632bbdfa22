// Renders a chart with its default values, with the user's own helm.
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { text } from '../../kube/index.js';
import { quoteMessage } from '../../rules/index.js';
import { MANIFEST_LIMIT, type Manifest } from './objects.js';
import { parseRendered } from './stdin.js';
import { InputError, readText } from './text.js';
import { runTool, ToolError } from './tools.js';
import { parseYaml } from './yaml.js';

export const CHART_FILE = 'Chart.yaml';

const RELEASE_NAME = /^[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?$/;
const chartSchema = z.object({ name: text, type: text });

export async function renderChart(folder: string, namespace = 'default'): Promise<Manifest[]> {
  const file = join(folder, CHART_FILE);
  const fields = await readText(file, MANIFEST_LIMIT)
    .then((source) => parseYaml(source, file).documents[0]?.value)
    .catch(() => undefined);
  const { name = '', type } = chartSchema.safeParse(fields).data ?? {};
  if (type === 'library') return [{ place: { file }, passedOver: 'library charts' }];
  const fail = (reason: string): Manifest[] => [new InputError({ file: folder }, reason)];
  // Most releases are named after their chart, and their objects then get the names that they have in the cluster.
  const release = RELEASE_NAME.test(name) ? name : 'release';
  try {
    const output = await runTool('helm', [
      'template',
      release,
      resolve(folder),
      `--namespace=${namespace}`,
      '--skip-tests',
    ]);
    if (output === undefined)
      return fail('is a chart, and PATH has no helm. Install it, or leave the folder out with --exclude.');
    const rendered = parseRendered(output, { folder });
    return rendered.length > 0 ? rendered : [{ place: { file }, passedOver: 'charts that render nothing' }];
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    const remedy = /missing in charts\/|dependenc/.test(error.message)
      ? 'Run `helm dependency build` there first, or leave the folder out with --exclude.'
      : 'If it needs values, pipe `helm template` into `stowage check -`, and leave the folder out with --exclude.';
    return fail(
      `Helm cannot render it: ${quoteMessage(error.message.replace(/\s*Use --debug flag.*/, ''))}. ${remedy}`,
    );
  }
}
