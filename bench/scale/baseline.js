// The least that any Express webhook does: parse the review and allow it. Plain JavaScript, so that no loader slows it.
import { createServer } from 'node:https';
import process from 'node:process';
import express from 'express';

const app = express();
app.post(['/mutate', '/validate'], express.json({ limit: '7mb' }), (req, res) => {
  const { apiVersion, kind, request } = req.body;
  res.json({ apiVersion, kind, response: { uid: request.uid, allowed: true } });
});

process.once('disconnect', () => process.exit());
process.once('message', (keyPair) => {
  const server = createServer(keyPair, app).listen(0, '127.0.0.1', () => process.send(server.address().port));
});
