import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { dial, type ClientCertificate, type Endpoint } from './endpoint.ts';
import { Http1Agent, Http2Connection, RefusedStream, type HttpRequest, type HttpResponse } from './http.ts';

export interface ConnectionTimeouts {
  readonly connectMs: number;
  readonly requestMs: number;
  readonly pingMs: number;
}

const MAX_REFUSALS = 5;

/** The connections to one server. It opens another whenever those that are open are full. */
export class Pool {
  private connections: Http2Connection[] = [];
  private http1: Http1Agent | undefined;
  private opening: Promise<void> | undefined;
  private identity: ClientCertificate = {};
  private readonly closing = new AbortController();
  private readonly sockets = new Set<Socket>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly timeouts: ConnectionTimeouts,
  ) {}

  async send(request: HttpRequest, identity: ClientCertificate): Promise<HttpResponse> {
    if (identity.cert !== this.identity.cert) this.useCertificate(identity);
    for (let refusals = 0; ;) {
      request.signal.throwIfAborted();
      const connection = this.http1 ?? this.connections.find(({ hasRoom }) => hasRoom);
      if (!connection) {
        await (this.opening ??= this.grow().finally(() => (this.opening = undefined)));
        continue;
      }
      try {
        return await connection.send(request);
      } catch (error) {
        if (!(error instanceof RefusedStream) || ++refusals > MAX_REFUSALS) throw error;
      }
    }
  }

  close(): void {
    this.closing.abort(new Error('the client was closed'));
    for (const connection of this.connections) connection.destroy('the client was closed');
    for (const socket of this.sockets) socket.destroy();
  }

  /** A connection keeps the certificate that it was opened with. */
  private useCertificate(identity: ClientCertificate): void {
    this.identity = identity;
    for (const connection of this.connections) connection.retire();
    this.http1 = undefined;
  }

  private async grow(): Promise<void> {
    const { url } = this.endpoint;
    const { identity } = this;
    await this.attempt(async (signal) => {
      const socket = await this.open(['h2', 'http/1.1'], signal);
      if (!(socket instanceof TLSSocket) || socket.alpnProtocol !== 'h2') {
        socket.destroy();
        this.http1 = new Http1Agent(url.host, () => this.attempt((limit) => this.open(['http/1.1'], limit)));
        return;
      }
      const connection = new Http2Connection(url.origin, socket, this.timeouts.pingMs);
      try {
        await connection.greet(signal);
        if (!connection.open) throw new Error('the server closed the connection');
      } catch (error) {
        connection.destroy('no greeting');
        throw error;
      }
      if (identity !== this.identity) connection.retire();
      this.connections = [...this.connections.filter(({ open }) => open), connection];
    });
  }

  private async open(protocols: string[], signal: AbortSignal): Promise<Socket> {
    const socket = await dial(this.endpoint, this.identity, protocols, signal);
    this.sockets.add(socket.once('close', () => this.sockets.delete(socket)));
    return socket;
  }

  /** Runs a step of connecting, which gives up when it takes too long or the pool closes. */
  private async attempt<T>(step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.closing.signal.throwIfAborted();
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), this.timeouts.connectMs);
    try {
      return await step(AbortSignal.any([attempt.signal, this.closing.signal]));
    } catch (error) {
      throw attempt.signal.aborted ? new Error(`no connection within ${this.timeouts.connectMs / 1000} s`) : error;
    } finally {
      clearTimeout(timer);
    }
  }
}
