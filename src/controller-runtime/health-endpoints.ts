import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import type { ElectionState } from './leader-election.ts';

export interface ListenAddress {
  /** If absent, the server listens on every interface. */
  readonly host?: string;
  readonly port: number;
}

/** Serves /healthz, /readyz and /metrics. A standby is ready, or a Deployment of two could never roll out. */
export async function serveEndpoints(
  address: ListenAddress,
  registry: Registry,
  role: () => ElectionState,
): Promise<{ port: number; close: () => void }> {
  const server = createServer((request, response) => {
    const answer = (status: number, text: string, type = 'text/plain'): void =>
      void response.writeHead(status, { 'content-type': type }).end(text);
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return answer(200, 'ok\n');
      case '/readyz':
        return answer(role() === 'leader' || role() === 'standby' ? 200 : 503, `${role()}\n`);
      case '/metrics':
        return void registry.metrics().then(
          (text) => answer(200, text, registry.contentType),
          () => answer(500, 'the metrics could not be collected\n'),
        );
      default:
        return answer(404, 'not found\n');
    }
  });
  await once(server.listen(address), 'listening');
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
