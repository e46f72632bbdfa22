import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runCheck } from '../../../webhook/commands/check/index.js';
import { explainTarget } from '../../../webhook/commands/explain/index.js';
import { auditSource } from '../../../webhook/commands/report.js';
import { DEFINITIONS } from '../../../webhook/rules/index.js';
import { withSource } from '../../../webhook/sources/index.js';
import { fileOf } from '../../support/commands.js';
import { anyNewPod, anyParts, BYSTANDERS } from '../../support/troubled-clusters.js';
import { reviewOf, webhookOver } from '../../support/webhook.js';

const header = (unread) => ({
  apiVersion: 'stowage.dev/v2',
  kind: 'Snapshot',
  takenAt: new Date().toISOString(),
  unread,
});
const fileWith = (...objects) =>
  fileOf(
    objects
      .flat(Infinity)
      .map((each) => JSON.stringify(each))
      .join('\n'),
  );
const said = (findings) => findings.map(({ id, text }) => `${id} ${text}`).sort();
const isPatch = ({ id }) => DEFINITIONS.get(id).severity === 'patch';

test('the server, check, report and explain say the same of one pod', async () => {
  const seen = { denied: 0, warned: 0, stuck: 0, unchecked: 0 };
  const property = fc.asyncProperty(
    anyParts,
    anyNewPod('app'),
    fc.boolean(),
    async (parts, manifest, arePoolsUnread) => {
      const unread = arePoolsUnread ? ['nodepools.karpenter.sh'] : [];
      const objects = [BYSTANDERS, parts.flat().filter(({ kind }) => kind !== 'NodePool' || !arePoolsUnread)];
      const served = await withSource({ cluster: fileWith(header(unread), objects) }, (source) =>
        source.read(() => {}, []),
      );
      const server = webhookOver([], {}, { source: { view: served }, env: { STOWAGE_IMAGE: 'stowage' } });
      const [answer, { findings }] = [
        await server.admit(manifest),
        await server.engine.admit(reviewOf(manifest).request),
      ];
      const expected = findings.filter((each) => !isPatch(each));
      const ofAnswer = [answer.denial ?? [], answer.warnings].flat().join('\n');
      expect(answer.allowed).toBe(!expected.some(({ effect }) => effect === 'denied'));
      for (const { id } of expected.filter(({ effect }) => effect !== 'denied')) expect(ofAnswer).toContain(`[${id}]`);

      // The pod that the server patched is then stored, and waits for a node.
      const cluster = fileWith(header(unread), objects, answer.object);
      const [checked] = (await runCheck([fileWith(manifest)], { cluster: fileWith(header(unread), objects) })).results;
      expect(said(checked.verdict.findings)).toEqual(said(findings));

      const [{ cause, notChecked, also }] = (await explainTarget('pod/app', { cluster })).accounts;
      const explained = [cause, notChecked, ...also].filter((each) => each && !each.id.startsWith('stuck/'));
      // A review drops a warning that an unread pool could make wrong. With no other cause, `explain` has to say so.
      const hasGapInCause = notChecked && !expected.some(({ id }) => id === notChecked.id);
      if (hasGapInCause) expect([arePoolsUnread, cause]).toEqual([true, undefined]);
      const gap = hasGapInCause ? [notChecked] : [];
      // Of a claim that exists, `stuck` says the same with more steps.
      const isSuperseded = ({ id }) => id === 'claim/cannot-bind';
      if (expected.some(isSuperseded)) expect(cause).toBeDefined();
      expect(said(explained)).toEqual(said([...expected.filter((each) => !isSuperseded(each)), ...gap]));

      const audit = await withSource({ cluster }, auditSource);
      const ofPod = (list) => list.filter(({ pod, object }) => pod === 'default/app' || object?.name === 'app');
      expect(said(ofPod(audit.stuck))).toEqual(said(cause ? [cause] : []));
      expect(said(ofPod(audit.pods))).toEqual(said([...expected.filter(({ effect }) => effect !== 'warned'), ...gap]));
      const listsWarnings = !cause && !manifest.spec.volumes.some(({ ephemeral }) => ephemeral);
      expect(said(ofPod(audit.warnings))).toEqual(
        said(listsWarnings ? expected.filter(({ effect }) => effect === 'warned') : []),
      );

      for (const effect of new Set(expected.map((each) => each.effect))) seen[effect]++;
      if (cause) seen.stuck++;
    },
  );
  await fc.assert(property, { seed: 23, numRuns: Number(process.env.PROPERTY_RUNS ?? 200) });
  for (const [outcome, count] of Object.entries(seen)) expect(count, outcome).toBeGreaterThan(3);
});
