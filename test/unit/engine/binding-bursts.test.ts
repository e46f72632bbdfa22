import { expect, test } from 'vitest';
import { Engine, parseConfig } from '../../../webhook/engine/index.js';
import { laggingSource } from '../../support/lagging.js';
import { binding, boundClaim, EBS, nodeTaking, pod, times } from '../../support/objects.js';
import { reviewOf } from '../../support/webhook.js';

test("bindings that meet a full node at once share one list of its pods, and a later one doesn't", async () => {
  const cluster = [nodeTaking('a', 9), times(20, (i) => [boundClaim(`c${i}`), pod(`p${i}`, { claims: [`c${i}`] })])];
  const source = laggingSource(cluster, cluster);
  const engine = new Engine(source, parseConfig({ limits: [{ driver: EBS, max: 1 }] }));
  const bind = (i) => engine.validate(reviewOf(binding(`p${i}`, 'a')).request);
  const lists = () => source.reads.filter((read) => read === 'podsOn').length;

  const verdicts = await Promise.all(times(20, bind));
  expect(verdicts.flatMap(({ findings }) => findings).filter(({ effect }) => effect === 'denied')).toHaveLength(19);
  expect(lists()).toBe(1);

  await bind(19);
  expect(lists()).toBe(2);
});
