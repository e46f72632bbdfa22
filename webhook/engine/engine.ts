import { isSameType, referenceOf, type ObjectReference } from '../kube/index.js';
import { RULES } from '../rules/index.js';
import { PODS } from '../view/index.js';
import { BindingGuard } from './bindings.js';
import type { Cluster } from './cluster.js';
import type { Config } from './config.js';
import { judgeClaimConfirmed, judgeConfirmed } from './confirm.js';
import { judgeEviction } from './evictions.js';
import { withoutHidden } from './hiding.js';
import { judge } from './judge.js';
import { BINDINGS, EVICTIONS, type AdmissionRequest } from './request.js';
import { Scope, type JudgeSettings } from './scope.js';
import { requireReadableSize } from './size-limits.js';
import type { Subject } from './subject.js';
import { readReferredTo, referenceIn, subjectToMutate, subjectToValidate } from './subjects.js';
import type { Verdict } from './verdict.js';

/** Reads for `judge` what the view does not have, and confirms its verdicts. It never throws. */
export class Engine {
  readonly settings: JudgeSettings;
  private readonly guard: BindingGuard;

  constructor(
    readonly cluster: Cluster,
    readonly config: Config,
    onError?: JudgeSettings['onError'],
  ) {
    this.settings = { config, find: cluster.find, onError };
    this.guard = new BindingGuard(cluster, this.settings);
    // Start each memory now: it records only the changes after its first use.
    for (const memory of RULES.flatMap(({ memories = [] }) => memories)) cluster.view.memory(memory);
  }

  mutate(request: AdmissionRequest): Promise<Verdict> {
    return this.failingOpen(referenceIn(request), async () => this.decide(await subjectToMutate(request, this)));
  }

  validate(request: AdmissionRequest): Promise<Verdict> {
    if (isSameType(request.kind, EVICTIONS)) {
      const pod = referenceOf(PODS, request.name ?? referenceIn(request).name, request.namespace || 'default');
      return this.failingOpen(pod, () => judgeEviction(pod, this.cluster, this.settings));
    }
    const isBinding = isSameType(request.kind, BINDINGS) && request.operation === 'CREATE';
    return this.failingOpen(referenceIn(request), async () =>
      isBinding ? this.guard.review(request) : this.decide(await subjectToValidate(request, this)),
    );
  }

  /** Mutates and then validates, as the API server does. */
  async admit(request: AdmissionRequest): Promise<Verdict> {
    const mutated = await this.mutate(request);
    const validated = await this.validate({ ...request, object: mutated.change?.after ?? request.object });
    return { ...mutated, ...validated, ...withoutHidden([...mutated.findings, ...validated.findings]) };
  }

  /** For the subjects that the commands choose. */
  judge(subject: Subject): Promise<Verdict> {
    return this.failingOpen(subject.object, () => this.decide(subject));
  }

  private async decide(subject: Subject | undefined): Promise<Verdict> {
    const { cluster, settings } = this;
    if (subject?.type === 'pod') return judgeConfirmed(subject, cluster, settings);
    if (subject?.type === 'claim' && subject.reviewed)
      return judgeClaimConfirmed(subject, subject.reviewed, cluster, settings);
    if (subject?.type !== 'workload') return subject ? judge(subject, cluster.view, settings) : { findings: [] };
    requireReadableSize(subject.manifest, subject.old);
    return judgeConfirmed({ ...subject, referredTo: await readReferredTo(subject, cluster) }, cluster, settings);
  }

  /** An error before `judge` is reached is handled like one inside it: the object is allowed unchecked. */
  private failingOpen(object: ObjectReference, decide: () => Promise<Verdict>): Promise<Verdict> {
    return decide().catch((error: unknown) => {
      const scope = new Scope(object, this.cluster.view, this.settings);
      scope.fail(error);
      return scope.conclude({ findings: [] });
    });
  }
}
