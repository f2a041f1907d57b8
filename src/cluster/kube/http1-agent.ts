import { Agent, request } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { HttpRequest, HttpResponse } from './http-message.ts';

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
