import type { OutgoingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Json } from '../../model/json.ts';
import { InputError, messageOf } from '../../model/problem.ts';
import { ApiError, type RequestOptions } from '../port.ts';
import type { Credential, Credentials } from './credentials.ts';
import { dial, type Endpoint } from './endpoint.ts';
import type { HttpRequest } from './http.ts';
import { codeOf } from './kubeconfig.ts';
import { Pool, type ConnectionTimeouts } from './pool.ts';
import { errorOfResponse, jsonIn, warningsIn } from './status.ts';

export interface Call extends RequestOptions {
  readonly method?: 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly accept?: string;
  readonly contentType?: string;
  readonly body?: string;
  /** The answer is text, and not JSON. */
  readonly isText?: boolean;
  /** Whom to impersonate. */
  readonly user?: string;
}

export type Channel = Pick<Transport, 'call' | 'stream' | 'dialOut' | 'close'>;

/** Impersonates a user over the same connections. Closing the result leaves them open. */
export function impersonating(channel: Channel, user: string): Channel {
  return {
    call: (call) => channel.call({ ...call, user }),
    stream: (call, signal) => channel.stream({ ...call, user }, signal),
    dialOut: (call, signal) => channel.dialOut({ ...call, user }, signal),
    close: () => {},
  };
}

/** The server gives up on a request after 60 s, and its answer says more than our timeout could. */
const TIMEOUTS: ConnectionTimeouts = { connectMs: 15_000, requestMs: 70_000, pingMs: 10_000 };

/** Authenticated JSON calls to one server. Every failure is an `ApiError`. */
export class Transport {
  private readonly calls: Pool;
  /** Watches keep their streams, so they have connections of their own. */
  private readonly watches: Pool;
  private readonly timeouts: ConnectionTimeouts;
  private closed = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly credentials: Credentials,
    timeouts: Partial<ConnectionTimeouts> = {},
  ) {
    this.timeouts = { ...TIMEOUTS, ...timeouts };
    this.calls = new Pool(endpoint, this.timeouts);
    this.watches = new Pool(endpoint, this.timeouts);
  }

  async call(call: Call): Promise<Json> {
    const control = new AbortController();
    try {
      const text = await this.exchange(this.calls, call, control, readAll);
      return call.isText ? text : parse(text);
    } catch (error) {
      throw this.explain(error, control.signal);
    }
  }

  /** Yields the values of a response in JSON lines. Ends without an error when the signal aborts. */
  async *stream(call: Call, signal: AbortSignal): AsyncGenerator<Json> {
    if (signal.aborted) return;
    const control = new AbortController();
    const stop = (): void => control.abort();
    signal.addEventListener('abort', stop);
    let body: Readable | undefined;
    try {
      body = await this.exchange(this.watches, call, control, (answer) => answer);
      let partial = '';
      for await (const chunk of body as AsyncIterable<string>) {
        const lines = chunk.split('\n');
        lines[0] = partial + lines[0];
        partial = lines.pop()!;
        for (const line of lines) {
          if (signal.aborted) return;
          if (line.trim()) yield parse(line);
        }
      }
      if (this.closed || partial.trim()) throw new Error('the answer was cut short');
    } catch (error) {
      if (!signal.aborted) throw this.explain(error, control.signal);
    } finally {
      signal.removeEventListener('abort', stop);
      body?.destroy();
    }
  }

  /** Opens a separate socket, and returns it with the path and headers for an upgrade request. */
  async dialOut(call: Call, signal: AbortSignal): Promise<{ socket: Socket; url: URL; headers: OutgoingHttpHeaders }> {
    try {
      const credential = await this.credentials.current();
      const { path, headers } = this.requestFor(call, credential);
      const socket = await dial(this.endpoint, credential, ['http/1.1'], signal);
      return { socket, url: new URL(this.endpoint.url.origin + path), headers };
    } catch (error) {
      throw this.explain(error, signal);
    }
  }

  close(): void {
    this.closed = true;
    this.credentials.close();
    this.calls.close();
    this.watches.close();
  }

  /** The timeout covers `take`, but not the wait for a credential, which may need a person to log in. */
  private async exchange<T>(
    pool: Pool,
    call: Call,
    control: AbortController,
    take: (body: Readable) => T | Promise<T>,
  ): Promise<T> {
    if (this.closed) throw new Error('the client was closed');
    let credential = await this.credentials.current();
    for (let renewed = false; ; renewed = true) {
      const timer = setTimeout(() => control.abort(), this.timeouts.requestMs);
      let refusal: ApiError;
      try {
        const request = { signal: control.signal, ...this.requestFor(call, credential) };
        const { status, headers, body } = await pool.send(request, credential);
        for (const warning of warningsIn(headers.warning)) call.onWarning?.(warning);
        if (status >= 200 && status < 300) return await take(body);
        refusal = errorOfResponse(status, await readAll(body), headers['retry-after']);
      } finally {
        clearTimeout(timer);
      }
      if (refusal.status !== 401) throw refusal;
      const next = !renewed && (await this.credentials.replace(credential));
      if (!next) throw this.notLoggedIn(refusal);
      credential = next;
    }
  }

  /** The server's own message is one word. */
  private notLoggedIn({ status, reason, message }: ApiError): ApiError {
    const cause = `${this.endpoint.url.origin} does not accept the credentials, which may have expired`;
    return new ApiError(status, reason, `${message}: ${cause}`);
  }

  private requestFor(call: Call, credential: Credential): Omit<HttpRequest, 'signal'> {
    const { url } = this.endpoint;
    const { method = 'GET', body, accept = 'application/json', contentType = 'application/json' } = call;
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(call.query ?? {})) if (value) query.set(name, value);
    const path = url.pathname.replace(/\/+$/, '') + call.path + (query.size > 0 ? `?${query.toString()}` : '');
    const { authorization } = credential;
    const headers = {
      accept,
      'user-agent': 'tideway',
      // Groups that the kubeconfig impersonates must not pass to the other user.
      ...(call.user ? { ...(authorization && { authorization }), 'impersonate-user': call.user } : credential.headers),
      ...(body !== undefined && { 'content-type': contentType, 'content-length': Buffer.byteLength(body) }),
    };
    // Like kubectl, we send no credential in the clear.
    if (url.protocol === 'http:') delete (headers as { authorization?: string }).authorization;
    return { method, path, headers, body };
  }

  private explain(error: unknown, timeout: AbortSignal): ApiError {
    if (error instanceof ApiError) return error;
    if (error instanceof InputError && !this.closed) return new ApiError(401, 'Unauthorized', error.message);
    // Node's error for a name with several dead addresses has a code but no message.
    let why = messageOf(error) || codeOf(error);
    if (timeout.aborted) why = `timed out after ${this.timeouts.requestMs / 1000} s`;
    if (this.closed) why = 'the client was closed';
    return new ApiError(0, 'Unreachable', `No answer from ${this.endpoint.url.origin}: ${why}`);
  }
}

/** Takes a fraction of the time of `stream/consumers`, which iterates and decodes again. */
function readAll(body: Readable): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = '';
    const onClose = (): unknown => body.readableEnded || reject(body.errored ?? new Error('the answer was cut short'));
    if (body.destroyed) onClose();
    body.on('data', (chunk: string) => (text += chunk)).on('end', () => resolve(text));
    body.on('error', reject).on('close', onClose);
  });
}

function parse(text: string): Json {
  const value = jsonIn(text);
  if (value === undefined) throw new Error('what arrived was cut short, or is not JSON');
  return value;
}
