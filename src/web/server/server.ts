import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer, STATUS_CODES, type IncomingMessage, type Server } from 'node:http';
import type { Writable } from 'node:stream';
import { WebSocketServer } from 'ws';
import type { Clock } from '../../model/clock.ts';
import { LIVENESS, type LiveEvent, type LiveReport, type Overview } from '../data/live-data.ts';
import { Feeds, type Source } from './feed.ts';

/** The Host check prevents DNS rebinding. Any port is allowed, since a tunnel changes it. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

interface PageServerOptions {
  readonly page: string;
  readonly token: string;
  readonly clock: Clock;
  readonly overview: Source<Overview>;
  readonly report: (subject: string) => Source<LiveReport>;
}

type Send = (event: LiveEvent['event'], json: string) => void;
type Answer = readonly [status: number, text: string, type?: string];

const digestOf = (text: string): Buffer => createHash('sha256').update(text).digest();

/**
 * Serves the page and its events, and only reads. `/events` speaks server-sent events or WebSocket. The page uses the
 * second, because a browser shares six HTTP connections to a host among all of its tabs.
 */
export function pageServer(options: PageServerOptions): { server: Server; close: () => void } {
  const { page, token, clock, overview, report } = options;
  const feeds = new Feeds(clock);

  /** Returns the answer to any request but a valid one for events. */
  const answerTo = (request: IncomingMessage): Answer | undefined => {
    const { method, headers, url = '' } = request;
    const [path] = url.split('?');
    if (!LOOPBACK_HOST.test(headers.host ?? '')) return [403, 'This server answers to 127.0.0.1 and localhost alone.'];
    if (!timingSafeEqual(digestOf(parameterOf(request, 'token')), digestOf(token)))
      return [403, 'Open the whole link that tideway ui printed.'];
    if (path === '/' && (method === 'GET' || method === 'HEAD')) return [200, page, 'text/html'];
    if (method !== 'GET') return [405, 'This server only reads.'];
    return path === '/events' ? undefined : [404, 'There is no such page.'];
  };

  const stream = (request: IncomingMessage, channel: Writable, write: Send): void => {
    const send = newestOnly(channel, write);
    const subject = parameterOf(request, 'subject');
    const ends = [feeds.listen('', overview, (json) => send('overview', json))];
    if (subject) ends.push(feeds.listen(subject, report(subject), (json) => send('report', json)));
    let stopPulse: () => void;
    const pulse = (): void => {
      send('pulse', '{}');
      stopPulse = clock.after(LIVENESS.pulseInterval, pulse);
    };
    pulse();
    channel.once('close', () => [...ends, stopPulse].forEach((end) => end()));
  };

  const server = createServer((request, response) => {
    const [status, text, type = 'text/plain'] = answerTo(request) ?? [];
    if (status)
      return void response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(`${text}\n`);
    response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream' });
    stream(request, response, (event, json) => response.write(`event: ${event}\ndata: ${json}\n\n`));
  });
  // The page sends no messages.
  const sockets = new WebSocketServer({ noServer: true, maxPayload: 1 });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    const [status] = answerTo(request) ?? [];
    if (status)
      return void socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n`, () =>
        socket.destroy(),
      );
    sockets.handleUpgrade(request, socket, head, (client) => {
      client.on('error', () => client.terminate());
      stream(request, socket, (event, json) => client.send(`{"event":"${event}","data":${json}}`));
    });
  });
  const close = (): void => {
    feeds.close();
    server.close().closeAllConnections();
    for (const client of sockets.clients) client.terminate();
  };
  return { server, close };
}

function parameterOf({ url = '' }: IncomingMessage, name: string): string {
  return new URLSearchParams(url.split('?', 2)[1]).get(name) ?? '';
}

/** A client that falls behind gets only the newest event of each name. */
function newestOnly(channel: Writable, write: Send): Send {
  const due = new Map<LiveEvent['event'], string>();
  const flush = (): void => {
    for (const [event, json] of due) write(event, json);
    due.clear();
  };
  channel.on('drain', flush);
  return (event, json) => {
    due.set(event, json);
    if (!channel.writableNeedDrain) flush();
  };
}
