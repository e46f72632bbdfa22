import { setImmediate as nextTurn } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { BINDINGS, EVICTIONS, isJudgedKind, overallEffect, scaledKind } from '../engine/index.js';
import type { AnsweredReview, Cluster, Config } from '../engine/index.js';
import { isSameType } from '../kube/index.js';
import { ruleOf, RULES } from '../rules/index.js';
import { CLAIMS, CSI_NODES, type View } from '../view/index.js';

const NODES_PER_TURN = 100;

export interface MetricsOptions {
  cluster: Cluster & { ages?(): [string, number][] };
  config: Config;
  certificateExpiry: () => Date | undefined;
  webhooksWithoutSecret?: () => number;
}

export class Metrics {
  private readonly registry = new Registry();
  private readonly reviews = this.counter(
    'stowage_reviews_total',
    'Reviews answered, by hook, kind and result: allowed, warned, patched, denied, would-patch, would-deny or unchecked.',
    'hook',
    'kind',
    'result',
  );
  private readonly findings = this.counter(
    'stowage_findings_total',
    "Findings, by rule, id and result. The result will-patch is a patch that a workload's pods will get.",
    'rule',
    'id',
    'result',
  );
  readonly events = this.counter('stowage_events_total', 'Events, by result: sent, failed or dropped.', 'result');
  readonly evictions = this.counter('stowage_evictions_total', 'Pods evicted for an outdated patch or a full node.');
  readonly unknownCalls = this.counter('stowage_unknown_caller_requests_total', 'Requests without the secret path.');
  private readonly duration = new Histogram({
    name: 'stowage_review_duration_seconds',
    help: 'Time from a parsed review to its answer, by hook.',
    labelNames: ['hook'],
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5],
    registers: [this.registry],
  });

  constructor(private readonly options: MetricsOptions) {
    const { cluster, certificateExpiry, webhooksWithoutSecret = () => 0 } = options;
    collectDefaultMetrics({ register: this.registry });
    new Gauge({
      name: 'stowage_cache_age_seconds',
      help: 'Time since the view was last known to be current, by kind. Up to 20 is normal.',
      labelNames: ['kind'],
      registers: [this.registry],
      collect() {
        for (const [kind, age] of cluster.ages?.() ?? []) this.set({ kind }, age);
      },
    });
    const isStale = (): number => (cluster.staleness?.() === undefined ? 0 : 1);
    const expiry = (): number => (certificateExpiry()?.getTime() ?? 0) / 1000;
    this.gauge(
      'stowage_heap_limit_bytes',
      'What nodejs_heap_size_used_bytes must stay below.',
      () => getHeapStatistics().heap_size_limit,
    );
    this.gauge(
      'stowage_cache_stale',
      '1 while the view is too old to judge by, and everything is admitted unchecked.',
      isStale,
    );
    this.gauge('stowage_certificate_expiry_timestamp_seconds', 'When the certificate expires, or 0 for none.', expiry);
    this.gauge('stowage_webhooks_without_secret_path', 'Webhooks whose path holds no secret.', webhooksWithoutSecret);
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  observe({ endpoint: hook, request, verdict, seconds }: AnsweredReview): void {
    const kind = scaledKind(request) ?? request.kind;
    // A client chooses the kind, so unknown kinds share one label value to bound the cardinality.
    const isKnown =
      isJudgedKind(kind, this.options.config) ||
      [BINDINGS, EVICTIONS, CSI_NODES, CLAIMS].some((each) => isSameType(kind, each));
    this.reviews.inc({ hook, kind: isKnown ? kind.kind : 'other', result: overallEffect(verdict) });
    this.duration.observe({ hook }, seconds);
    for (const finding of verdict.findings)
      this.findings.inc({ rule: ruleOf(finding), id: finding.id, result: finding.effect });
  }

  async render(): Promise<string> {
    const { cluster, config } = this.options;
    return `${await this.registry.metrics()}\n${await nodeGauges(cluster.view, config)}`;
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  private gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ name, help, registers: [this.registry], collect: () => gauge.set(read()) });
  }
}

/**
 * The rules' series for each node. At 5,000 nodes these are most of a scrape, so they are written a few nodes at a
 * time: a registry renders in one go, and reviews would wait for it.
 */
async function nodeGauges(view: View, config: Config): Promise<string> {
  const gauges = RULES.flatMap((rule) => rule.gauges ?? []);
  const helps = gauges.flatMap(({ help }) => Object.entries(help));
  const lines = new Map(helps.map(([name, help]) => [name, [`# HELP ${name} ${help}\n# TYPE ${name} gauge\n`]]));
  for (const [index, { name }] of [...view.nodes.each()].entries()) {
    if (index % NODES_PER_TURN === 0) await nextTurn();
    const node = view.nodes.get(name);
    for (const [metric, labels, value] of node ? gauges.flatMap((each) => each.of(node, view, config)) : []) {
      const pairs = Object.entries({ node: name, ...labels }).map(([key, text]) => `${key}=${JSON.stringify(text)}`);
      lines.get(metric)?.push(`${metric}{${pairs.join()}} ${value}\n`);
    }
  }
  return [...lines.values()].flat().join('');
}
