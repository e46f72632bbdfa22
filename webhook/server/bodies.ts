import type { IncomingMessage, ServerResponse } from 'node:http';

const MIB = 1024 * 1024;
/** A review carries the object twice, and the API server takes objects of up to 3 MiB. */
const MAX_BODY_BYTES = 7 * MIB;
/** Larger bodies have their own queue, so that ordinary reviews never wait behind them. */
const SMALL_BODY_BYTES = 128 * 1024;
const BYTES_PER_LANE = 2 * MAX_BODY_BYTES;
/** Leaves time to answer within the webhook's timeout. */
const MAX_WAIT_MS = 3_000;

const TOO_LARGE = 'the body is larger than 7 MiB';
const BUSY = 'too many reviews at once: no room for this one within 3 s. Try again.';

/** A request that is rejected unread, with its HTTP status. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

interface Ticket {
  bytes: number;
  enter: () => void;
}

/** A queue that admits requests in order, while their bytes fit. */
class Lane {
  private free = BYTES_PER_LANE;
  private readonly waiting = new Set<Ticket>();
  private readonly inside = new Set<Ticket>();

  join(ticket: Ticket): void {
    this.waiting.add(ticket);
    this.advance();
  }

  isWaiting(ticket: Ticket): boolean {
    return this.waiting.has(ticket);
  }

  leave(ticket: Ticket): void {
    this.waiting.delete(ticket);
    if (this.inside.delete(ticket)) this.free += ticket.bytes;
    this.advance();
  }

  private advance(): void {
    for (const ticket of this.waiting) {
      if (ticket.bytes > this.free) return;
      this.waiting.delete(ticket);
      this.inside.add(ticket);
      this.free -= ticket.bytes;
      ticket.enter();
    }
  }
}

/** Replaces `express.json`, which can limit the size of one body but not the total of all that are in flight. */
export class BodyReader {
  private readonly small = new Lane();
  private readonly large = new Lane();

  /** The body's bytes stay reserved until the answer is sent. */
  read(req: IncomingMessage, res: ServerResponse): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      const stated = Number(req.headers['content-length']);
      let received = 0;

      const onData = (chunk: Buffer): void => {
        const wasSmall = received <= SMALL_BODY_BYTES;
        chunks.push(chunk);
        received += chunk.length;
        if (received > MAX_BODY_BYTES) refuse(413, TOO_LARGE);
        // A body with no Content-Length reserves the maximum size once it exceeds SMALL_BODY_BYTES.
        else if (Number.isNaN(stated) && wasSmall && received > SMALL_BODY_BYTES) waitForRoom(MAX_BODY_BYTES);
      };
      // The rest is read and dropped, so that the client can finish sending, and then read the answer.
      const refuse = (status: number, message: string): void => {
        req.off('data', onData).resume();
        chunks.length = 0;
        reject(new HttpError(status, message));
      };
      const waitForRoom = (bytes: number): void => {
        const [lane, ticket] = [
          bytes > SMALL_BODY_BYTES ? this.large : this.small,
          { bytes, enter: () => req.resume() },
        ];
        res.on('close', () => lane.leave(ticket));
        lane.join(ticket);
        if (!lane.isWaiting(ticket)) return;
        req.pause();
        setTimeout(() => {
          if (lane.isWaiting(ticket)) refuse(503, BUSY);
        }, MAX_WAIT_MS).unref();
      };

      req.on('data', onData).on('end', () => resolve(Buffer.concat(chunks.splice(0))));
      if (stated > MAX_BODY_BYTES) refuse(413, TOO_LARGE);
      else if (stated > 0) waitForRoom(stated);
    });
  }
}
