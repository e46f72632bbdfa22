import express, { type ErrorRequestHandler, type Express, type Request, type Response } from 'express';
import type { Engine, Observer } from '../engine/index.js';
import { readShape, ShapeError } from '../kube/index.js';
import { shorten } from '../rules/index.js';
import { BodyReader, HttpError } from './bodies.js';
import type { AcceptedPaths, Endpoint } from './paths.js';
import { joinBatch, reviewSchema, toAdmissionReview } from './review.js';
import { answerToUnknownCaller } from './unknown-caller.js';

const UTF_8 = new TextDecoder();
const ROOM_FOR_HEADERS = 1024;

/** Tells the API server from other callers. */
export interface Callers {
  paths: AcceptedPaths;
  countUnknown(): void;
}

/** `observe` is called after each verdict is sent. Without `callers`, anyone gets verdicts at /mutate and /validate. */
export function createApp(engine: Engine, observe?: Observer, callers?: Callers): Express {
  const bodies = new BodyReader();
  const answer =
    (endpoint: Endpoint) =>
    async (req: Request, res: Response): Promise<void> => {
      // The API server never compresses a review.
      const { 'content-type': type = '', 'content-encoding': encoding = 'identity' } = req.headers;
      if (!/^application\/json\s*(;|$)/i.test(type) || encoding !== 'identity') {
        throw new HttpError(415, 'expected an AdmissionReview, as uncompressed application/json');
      }
      const { request } = readShape(reviewSchema, JSON.parse(UTF_8.decode(await bodies.read(req, res))));
      const started = performance.now();
      await joinBatch();
      const verdict = await engine[endpoint](request);
      send(res, 200, toAdmissionReview(request.uid, verdict));
      observe?.({ endpoint, request, verdict, seconds: (performance.now() - started) / 1000 });
    };

  const app = express().disable('x-powered-by');
  if (callers) {
    app.use(async (req, res) => {
      const endpoint = await callers.paths.endpointOf(req.path);
      // If the caller disconnected during the wait, the room reserved for its body would never be released.
      if (req.destroyed) return;
      if (endpoint) return answer(endpoint)(req, res);
      callers.countUnknown();
      send(res, 200, await answerToUnknownCaller(req));
    });
  } else {
    app.post('/mutate', answer('mutate'));
    app.post('/validate', answer('validate'));
    app.all(['/mutate', '/validate'], (_req, res) => refuse(res.set('Allow', 'POST'), 405, 'use POST'));
    app.use((_req, res) => refuse(res, 404, 'the paths are /mutate and /validate'));
  }
  app.use(explainError);
  return app;
}

const explainError: ErrorRequestHandler = (error: { status?: number; message: string }, _req, res, _next) => {
  if (error instanceof ShapeError) refuse(res, 400, `not an admission.k8s.io/v1 AdmissionReview: ${error.message}`);
  else if (error instanceof SyntaxError) refuse(res, 400, `the body is not valid JSON: ${error.message}`);
  else refuse(res, error.status ?? 400, error.message);
};

function refuse(res: Response, code: number, message: string): void {
  if (res.headersSent) return;
  send(res, code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message: shorten(message, 512) });
}

/** Skips `res.json`, which would hash every answer for an ETag that nobody reads. */
function send(res: Response, code: number, body: object): void {
  const json = JSON.stringify(body);
  const bytes = Buffer.byteLength(json);
  // Over TLS, Node drops a request that arrives before a batched answer past this mark has drained (HPE_PAUSED).
  if (bytes + ROOM_FOR_HEADERS >= res.writableHighWaterMark) res.setHeader('Connection', 'close');
  res.writeHead(code, { 'Content-Type': 'application/json', 'Content-Length': bytes }).end(json);
}
