import { once } from 'node:events';
import { Agent, request, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';
import { connect, constants, type ClientHttp2Session } from 'node:http2';
import type { Socket } from 'node:net';
import type { Duplex, Readable } from 'node:stream';

/** A request, in either version of HTTP. */
export interface HttpRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string;
  readonly signal: AbortSignal;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** The body as text. The caller must read it to the end or destroy it. */
  readonly body: Readable;
}

/** HTTP/1.1 over sockets that someone else opens, for proxies and load balancers that do not speak HTTP/2. */
export class Http1Agent extends Agent {
  constructor(
    private readonly host: string,
    private readonly open: () => Promise<Socket>,
  ) {
    // No limit on sockets: each watch keeps one.
    super({ keepAlive: true });
  }

  override createConnection(_: unknown, done?: (error: Error | null, socket: Duplex) => void): undefined {
    this.open().then(
      (socket) => done?.(null, socket),
      (error: Error) => done?.(error, undefined as never),
    );
  }

  send({ method, path, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      request({ agent: this, method, path, headers: { ...headers, host: this.host }, signal }, (answer) => {
        resolve({ status: answer.statusCode ?? 0, headers: answer.headers, body: answer.setEncoding('utf8') });
      })
        .on('error', reject)
        .end(body);
    });
  }
}

const MAX_STREAMS = 100;
/** The default of 64 KiB would make a large list cost a round trip for each 64 KiB. */
const WINDOW = 4 << 20;

/** The server says that it never began the request, so it is safe to send again. */
export class RefusedStream extends Error {}

export class Http2Connection {
  private streams = 0;
  private readonly session: ClientHttp2Session;

  constructor(
    origin: string,
    private readonly socket: Socket,
    pingMs: number,
  ) {
    this.session = connect(origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: WINDOW },
      // In megabytes. Bodies waiting to be sent count, and beyond it Node resets streams.
      maxSessionMemory: 1024,
    });
    // Each stream gets the error too.
    this.session.on('error', () => socket.destroy());
    this.keepChecking(pingMs);
  }

  /** Waits until the server has said how many streams it allows. */
  async greet(signal: AbortSignal): Promise<void> {
    const hungUp = new Promise<never>((_, reject) => {
      this.session.once('close', () => reject(new Error('the server closed the connection')));
    });
    await Promise.race([once(this.session, 'remoteSettings', { signal }), hungUp]);
    if (!this.session.destroyed) this.session.setLocalWindowSize(4 * WINDOW);
  }

  /** False after a GOAWAY, on which Node closes the session and lets its streams finish. */
  get open(): boolean {
    return !this.session.closed && !this.session.destroyed;
  }

  get hasRoom(): boolean {
    const allowed = this.open ? (this.session.remoteSettings.maxConcurrentStreams ?? MAX_STREAMS) : 0;
    return this.open && this.streams < Math.min(Math.max(allowed, 1), MAX_STREAMS);
  }

  send({ method, path, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      const head = { ':method': method, ':path': path, ...headers };
      const stream = this.session.request(head, { endStream: body === undefined, signal });
      this.streams++;
      let answered = false;
      const fail = (error: Error): void =>
        reject(stream.rstCode === constants.NGHTTP2_REFUSED_STREAM ? new RefusedStream(error.message) : error);
      stream.on('error', fail).on('close', () => {
        this.streams--;
        if (!answered) fail(new Error('the connection closed before an answer'));
      });
      stream.on('response', (answer) => {
        answered = true;
        resolve({ status: answer[':status'] ?? 0, headers: answer, body: stream.setEncoding('utf8') });
      });
      if (body !== undefined) stream.end(body);
    });
  }

  /** Takes no more requests, and closes once those under way have ended. */
  retire(): void {
    this.session.close();
  }

  destroy(reason: string): void {
    this.session.destroy(new Error(reason));
    this.socket.destroy();
  }

  /** Pings the server, since an idle watch looks the same as a connection that a NAT has dropped. */
  private keepChecking(pingMs: number): void {
    let silentRounds = 0;
    let bytesRead = 0;
    const timer = setInterval(() => {
      if (this.session.destroyed) return;
      silentRounds = this.socket.bytesRead === bytesRead ? silentRounds + 1 : 0;
      bytesRead = this.socket.bytesRead;
      // Wait three rounds, so that a reply which arrived while this process was busy is read first.
      if (silentRounds >= 3) this.destroy('the server stopped answering pings');
      else if (silentRounds === 1) this.session.ping(() => undefined);
    }, pingMs).unref();
    this.socket.once('close', () => clearInterval(timer));
  }
}
