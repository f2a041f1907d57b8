import { connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { listenOnLoopback } from '../loopback.ts';

/** A TCP proxy to a server on loopback, which a test can cut, pause and restore. */
export async function relayTo(address: string) {
  const url = new URL(address);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  let state: 'open' | 'cut' | 'paused' = 'open';
  const server = createServer((near) => {
    if (state === 'cut') return void near.destroy();
    const far = connect(port, '127.0.0.1');
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(one);
      one.on('error', () => {}).on('close', () => other.destroySoon());
      one.on('data', (bytes) => other.write(bytes));
      if (state === 'paused') one.pause();
    }
  });
  const ownPort = await listenOnLoopback(server);
  const cut = () => {
    state = 'cut';
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    cut();
    server.close();
  });
  url.port = String(ownPort);
  /** Every connection stays open, and no byte passes. */
  const pause = () => {
    state = 'paused';
    for (const socket of sockets) socket.pause();
  };
  const mend = () => {
    state = 'open';
    for (const socket of sockets) socket.resume();
  };
  return { url, cut, pause, mend };
}
