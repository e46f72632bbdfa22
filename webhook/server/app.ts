import express, { type ErrorRequestHandler, type Express, type RequestHandler, type Response } from 'express';
import type { AnsweredReview, Engine, Observer } from '../engine/index.js';
import { readShape, ShapeError } from '../kube/index.js';
import { clip } from '../rules/index.js';
import { messageOf } from '../util.js';
import { joinBatch, reviewSchema, toAdmissionReview } from './review.js';

/** A review carries the object twice, and the API server takes objects of up to 3 MiB. */
const MAX_BODY_BYTES = 7 * 1024 * 1024;
const TOO_LARGE = 'the body is larger than 7 MiB';
const ROOM_FOR_HEADERS = 1024;

/** `observe` is called after each answer is sent. */
export function createApp(engine: Engine, observe?: Observer): Express {
  const answer =
    (endpoint: AnsweredReview['endpoint']): RequestHandler =>
    async (req, res) => {
      const started = performance.now();
      if (req.body === undefined) {
        refuse(res, 415, 'expected an AdmissionReview, as application/json');
        return;
      }
      const { request } = readShape(reviewSchema, req.body);
      await joinBatch();
      const verdict = await engine[endpoint](request);
      send(res, 200, toAdmissionReview(request.uid, verdict));
      observe?.({ endpoint, request, verdict, seconds: (performance.now() - started) / 1000 });
    };

  const app = express().disable('x-powered-by');
  // The API server never compresses a review, so nothing is inflated.
  const readJson = express.json({ limit: MAX_BODY_BYTES, inflate: false });
  app.post('/mutate', refuseOversized, readJson, answer('mutate'));
  app.post('/validate', refuseOversized, readJson, answer('validate'));
  app.all(['/mutate', '/validate'], (_req, res) => refuse(res.set('Allow', 'POST'), 405, 'use POST'));
  app.use((_req, res) => refuse(res, 404, 'the paths are /mutate and /validate'));
  app.use(explainError);
  return app;
}

/** Answers as soon as the size is known, where the body parser would first read the whole upload. */
const refuseOversized: RequestHandler = (req, res, next) => {
  const stated = req.headers['content-length'];
  if (stated === undefined) {
    let received = 0;
    req.on('data', ({ length }: Buffer) => {
      if ((received += length) > MAX_BODY_BYTES) refuse(res, 413, TOO_LARGE);
    });
  }
  if (Number(stated) > MAX_BODY_BYTES) refuse(res, 413, TOO_LARGE);
  else next();
};

const explainError: ErrorRequestHandler = (error: { status?: number }, _req, res, _next) => {
  if (error instanceof ShapeError) refuse(res, 400, `not an admission.k8s.io/v1 AdmissionReview: ${error.message}`);
  else if (error instanceof SyntaxError) refuse(res, 400, `the body is not valid JSON: ${error.message}`);
  else refuse(res, error.status ?? 400, messageOf(error));
};

function refuse(res: Response, code: number, message: string): void {
  if (res.headersSent) return;
  send(res, code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message: clip(message, 512) });
}

/** Skips `res.json`, which would hash every answer for an ETag that nobody reads. */
function send(res: Response, code: number, body: object): void {
  const json = JSON.stringify(body);
  const bytes = Buffer.byteLength(json);
  // Over TLS, Node drops a request that arrives before an answer past this mark has drained (HPE_PAUSED).
  if (bytes + ROOM_FOR_HEADERS >= res.writableHighWaterMark) res.setHeader('Connection', 'close');
  res.writeHead(code, { 'Content-Type': 'application/json', 'Content-Length': bytes }).end(json);
}
