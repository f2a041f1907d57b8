import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Clock } from '../../model/clock.ts';
import { cached } from '../../model/collections.ts';
import type { Overview, Report } from '../data/page-data.ts';
import { Feed, type Look } from './feed.ts';

const MOST_STREAMS = 32;
const HEARTBEAT_INTERVAL = 5000;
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
  readonly overview: () => Promise<Look<Overview>>;
  readonly report: (subject: string) => Promise<Look<Report>>;
}

const digestOf = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Serves the page, and one stream of server-sent events for each tab. Every route is read-only. */
export function pageServer({ page, token, clock, overview, report }: PageServerOptions): Server {
  const overviews = new Feed(overview, clock);
  const reports = new Map<string, Feed<Report>>();
  let streams = 0;

  const stream = (response: ServerResponse, subject: string | null): void => {
    response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream' });
    const send = senderTo(response);
    const feed = subject ? cached(reports, subject, () => new Feed(() => report(subject), clock)) : undefined;
    const ends = [overviews.listen((json) => send('overview', json)), feed?.listen((json) => send('report', json))];
    let stopPulse: () => void;
    const pulse = (): void => {
      send('pulse', '{}');
      stopPulse = clock.after(HEARTBEAT_INTERVAL, pulse);
    };
    pulse();
    streams++;
    response.on('close', () => {
      streams--;
      for (const end of [...ends, stopPulse]) end?.();
      if (feed?.isIdle) reports.delete(subject!);
    });
  };

  return createServer(({ method, headers, url = '' }: IncomingMessage, response) => {
    const answer = (status: number, text: string, type = 'text/plain'): void =>
      void response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(`${text}\n`);
    const [path, search] = url.split('?', 2);
    const query = new URLSearchParams(search);
    if (!LOOPBACK_HOST.test(headers.host ?? ''))
      return answer(403, 'This server answers to 127.0.0.1 and localhost alone.');
    if (!timingSafeEqual(digestOf(query.get('token') ?? ''), digestOf(token))) {
      return answer(403, 'Open the whole link that tideway ui printed.');
    }
    if (path === '/' && (method === 'GET' || method === 'HEAD')) return answer(200, page, 'text/html');
    if (method !== 'GET') return answer(405, 'This server only reads.');
    if (path !== '/events') return answer(404, 'There is no such page.');
    if (streams >= MOST_STREAMS) return answer(429, `At most ${MOST_STREAMS} pages can be open at once.`);
    stream(response, query.get('subject'));
  });
}

/** A client that falls behind gets only the newest event of each name. */
function senderTo(response: ServerResponse): (name: string, json: string) => void {
  const due = new Map<string, string>();
  const flush = (): void => {
    for (const [name, json] of due) response.write(`event: ${name}\ndata: ${json}\n\n`);
    due.clear();
  };
  response.on('drain', flush);
  return (name, json) => {
    due.set(name, json);
    if (!response.writableNeedDrain) flush();
  };
}
