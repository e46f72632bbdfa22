import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { loadKubeconfig } from '../../webhook/client/kubeconfig.js';

/**
 * Stands between Stowage and a real API server. Set `fault` to a function of a request and its response: it returns
 * true for a request that it has dealt with, by answering it or by leaving it hanging.
 */
export async function startFaultyProxy(cluster, upstreamKubeconfig) {
  const upstream = loadKubeconfig({ kubeconfig: upstreamKubeconfig });
  const credentials = {};
  await upstream.applyToHTTPSOptions(credentials);
  const watches = new Map();

  const server = http.createServer((req, res) => {
    const url = new URL(req.url, upstream.getCurrentCluster().server);
    const request = { path: url.pathname, query: url.searchParams, isWatch: url.searchParams.has('watch') };
    proxy.requests.push(request);
    if (proxy.fault?.(request, res)) return;
    const forwarded = https.request(url, { ...credentials, method: req.method }, (answer) => {
      res.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => watches.get(res)?.isFrozen || res.destroy()).pipe(res);
      if (request.isWatch) watches.set(res, { answer });
    });
    res.on('close', () => (watches.delete(res), forwarded.destroy()));
    forwarded.on('error', () => res.destroy());
    pipeline(req, forwarded, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const kubeconfig = join(cluster.dir, `proxy-${server.address().port}.kubeconfig`);
  const clusters = [{ name: 'proxy', cluster: { server: `http://127.0.0.1:${server.address().port}` } }];
  const contexts = [{ name: 'proxy', context: { cluster: 'proxy', user: 'none' } }];
  await writeFile(kubeconfig, JSON.stringify({ clusters, contexts, 'current-context': 'proxy' }));

  const proxy = {
    kubeconfig,
    fault: undefined,
    requests: [],
    /** The open watches stay open, and say nothing more. */
    freezeWatches() {
      for (const [res, watch] of watches) {
        watch.isFrozen = true;
        watch.answer.unpipe(res);
      }
    },
    cutWatches() {
      for (const res of watches.keys()) res.destroy();
    },
    stop() {
      server.close().closeAllConnections();
    },
  };
  return proxy;
}

export function refuseWith(res, code, headers = {}) {
  res.writeHead(code, { 'content-type': 'application/json', ...headers }).end(JSON.stringify({ message: 'injected' }));
  return true;
}
