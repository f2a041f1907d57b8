import { connect, createSecureServer, type Http2Session, type IncomingHttpHeaders } from 'node:http2';
import { servingCertificate } from '../control-plane/certificates.ts';
import type { ControlPlaneDetails } from '../control-plane/control-plane.ts';
import { listenOnLoopback } from '../loopback.ts';

/** `swallow` passes the request on and loses its answer. A number answers with that status instead. */
export type Verdict = 'pass' | 'swallow' | 'drop' | number;

/** Stands on loopback between one client and the API server, which it calls as the administrator. */
export async function startProxy(plane: ControlPlaneDetails, judge: (headers: IncomingHttpHeaders) => Verdict) {
  const { cert, key, caBundle } = await servingCertificate('127.0.0.1');
  const upstream = connect(plane.server, { ca: plane.ca }).on('error', () => {});
  const sessions = new Set<Http2Session>();
  const server = createSecureServer({ cert, key }).on('session', (session) =>
    sessions.add(session.on('error', () => {})),
  );
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const verdict = judge(headers);
    if (verdict === 'drop' || stream.destroyed) return;
    if (typeof verdict === 'number') {
      stream.respond({ ':status': verdict, 'content-type': 'application/json' });
      return void stream.resume().end(JSON.stringify({ kind: 'Status', code: verdict, message: 'from the proxy' }));
    }
    const request = upstream.request({ ...headers, authorization: `Bearer ${plane.token}` }, { endStream: false });
    stream.pipe(request.on('error', () => stream.destroy()));
    request.on('response', (answer) => {
      if (verdict === 'swallow') return void request.resume().on('end', () => proxy.onSwallowed());
      if (stream.destroyed) return request.close();
      stream.respond(answer);
      request.pipe(stream).on('close', () => request.close());
    });
  });
  const port = await listenOnLoopback(server);

  const proxy = {
    onSwallowed: () => {},
    kubeconfigFor: (user: object = { token: 'any' }) =>
      JSON.stringify({
        'current-context': 'proxy',
        contexts: [{ name: 'proxy', context: { cluster: 'proxy', user: 'proxy' } }],
        clusters: [
          {
            name: 'proxy',
            cluster: {
              server: `https://127.0.0.1:${port}`,
              'certificate-authority-data': caBundle,
            },
          },
        ],
        users: [{ name: 'proxy', user }],
      }),
    cut: () => sessions.forEach((session) => session.destroy()),
    stop() {
      proxy.cut();
      server.close();
      upstream.destroy();
    },
  };
  return proxy;
}
