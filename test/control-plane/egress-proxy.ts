import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';

interface EgressProxy {
  /** Sends calls to a Service's cluster IP, on any port, to a loopback port, until the returned function is called. */
  route(clusterIp: string, loopbackPort: number): () => void;
  stop(): Promise<void>;
}

/** Stands in for the cluster's network. It dials loopback only, and refuses whatever has no route. */
export async function startEgressProxy(egressSocket: string): Promise<EgressProxy> {
  const routes = new Map<string, { port: number; tunnels: Set<Duplex> }>();
  const server = createServer().on('connect', (request, caller: Duplex) => {
    caller.on('error', () => caller.destroy());
    const route = routes.get(request.url!.replace(/:\d+$/, ''));
    if (!route) return void caller.end('HTTP/1.1 503 No Route\r\n\r\n', () => caller.destroy());
    route.tunnels.add(caller);
    const backend = connect(route.port, '127.0.0.1', () => {
      caller.write('HTTP/1.1 200 OK\r\n\r\n');
      caller.pipe(backend).pipe(caller);
    });
    backend.on('error', () => caller.destroy());
    caller.on('close', () => {
      route.tunnels.delete(caller);
      backend.destroy();
    });
  });
  await once(server.listen(egressSocket), 'listening');

  function unroute(clusterIp: string): void {
    // The API server keeps its connections, so they have to be cut as well.
    for (const tunnel of routes.get(clusterIp)?.tunnels ?? []) tunnel.destroy();
    routes.delete(clusterIp);
  }

  return {
    route(clusterIp, port) {
      unroute(clusterIp);
      routes.set(clusterIp, { port, tunnels: new Set() });
      return () => unroute(clusterIp);
    },
    async stop() {
      [...routes.keys()].forEach(unroute);
      await once(server.close(), 'close');
    },
  };
}
