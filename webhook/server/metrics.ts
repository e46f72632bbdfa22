import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Kind } from '../cluster/kinds.js';
import type { ClusterSource } from '../cluster/reader.js';
import type { Config } from '../config.js';
import { isJudgedKind } from '../engine/engine.js';
import type { Effect } from '../engine/verdict.js';
import { ruleOf } from '../finding-ids.js';
import type { AnsweredReview } from './app.js';
import { slotMetrics } from './slot-metrics.js';

/** A review counts under the first of these that any of its findings had. */
const RESULTS: Effect[] = ['denied', 'patched', 'would-deny', 'would-patch', 'warned'];

export interface MetricsOptions {
  source: ClusterSource & { ages?(): [Kind, number][] };
  config: Config;
  certificateExpiry: () => Date | undefined;
}

export class Metrics {
  private readonly registry = new Registry();
  private readonly registers = [this.registry];

  private readonly reviews = new Counter({
    name: 'stowage_reviews_total',
    help: 'Admission reviews answered.',
    labelNames: ['hook', 'kind', 'result'],
    registers: this.registers,
  });
  private readonly findings = new Counter({
    name: 'stowage_findings_total',
    help: 'Findings, by rule, ID and what came of them.',
    labelNames: ['rule', 'id', 'result'],
    registers: this.registers,
  });
  private readonly duration = new Histogram({
    name: 'stowage_review_duration_seconds',
    help: 'Time from a parsed review to its answer.',
    labelNames: ['hook'],
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5],
    registers: this.registers,
  });
  readonly events = new Counter({
    name: 'stowage_events_total',
    help: 'Kubernetes Events sent, failed, or dropped by the rate limit.',
    labelNames: ['result'],
    registers: this.registers,
  });
  readonly evictions = new Counter({
    name: 'stowage_evictions_total',
    help: 'Pods evicted because their pin went stale.',
    registers: this.registers,
  });

  constructor(private readonly options: MetricsOptions) {
    const { source, certificateExpiry } = options;
    const { registers } = this;
    collectDefaultMetrics({ register: this.registry });
    new Gauge({
      name: 'stowage_cache_age_seconds',
      help: 'Time since the API server last showed that the view of a kind is current.',
      labelNames: ['kind'],
      registers,
      collect() {
        for (const [kind, age] of source.ages?.() ?? []) this.set({ kind }, age);
      },
    });
    new Gauge({
      name: 'stowage_cache_stale',
      help: '1 while the view is too old to judge by, and every object passes unchecked.',
      registers,
      collect() {
        this.set(source.staleness?.() === undefined ? 0 : 1);
      },
    });
    new Gauge({
      name: 'stowage_certificate_expiry_timestamp_seconds',
      help: 'When the serving certificate expires, or 0 while there is none.',
      registers,
      collect() {
        this.set((certificateExpiry()?.getTime() ?? 0) / 1000);
      },
    });
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  observe({ hook, request, verdict, seconds }: AnsweredReview): void {
    const { reports, isUnchecked } = verdict;
    // A client chooses the kind, and must not be able to make series without end.
    const isKnown = isJudgedKind(request.kind) || ['Binding', 'CSINode'].includes(request.kind.kind);
    const result = isUnchecked ? 'unchecked' : RESULTS.find((effect) => reports.some((each) => each.effect === effect));
    this.reviews.inc({ hook, kind: isKnown ? request.kind.kind : 'other', result: result ?? 'allowed' });
    this.duration.observe({ hook }, seconds);
    for (const { id, effect } of reports) this.findings.inc({ rule: ruleOf(id), id, result: effect });
  }

  async render(): Promise<string> {
    const { source, config } = this.options;
    return `${await this.registry.metrics()}\n${await slotMetrics(source.store, config)}`;
  }
}
