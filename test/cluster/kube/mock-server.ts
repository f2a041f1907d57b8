import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { connect } from '../../../src/cluster/kube/connect.ts';
import { servingCertificate } from '../../control-plane/certificates.ts';
import { listenOnLoopback } from '../../loopback.ts';

export const certificate = await servingCertificate('127.0.0.1', 'api.test');
export const type = { group: '', version: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true, verbs: [] };
export const address = { type, namespace: 'shop', name: 'settings' };

/** Listens on loopback until the test ends. */
export async function listen(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => socket.destroy())));
  const port = await listenOnLoopback(server);
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port, sockets };
}

/** Answers with what it saw of the request. */
export function echo(request, response) {
  const { url, headers, httpVersion, socket } = request;
  const peer = socket.authorized ? socket.getPeerCertificate().subject.CN : undefined;
  request.resume().on('end', () => response.end(JSON.stringify({ url, headers, httpVersion, peer })));
}

export async function mockServer(handler = echo, { http1 = false, ...options } = {}) {
  const server = (http1 ? createServer : createSecureServer)({ ...certificate, ...options }, handler);
  const { port, sockets } = await listen(server);
  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': certificate.caBundle };
  return { server, port, sockets, cluster };
}

/** A folder that goes with the test. Objects are written as JSON. */
export function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'tideway-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o700 });
  }
  return folder;
}

export function kubeconfigOf(cluster, user = {}, name = 'main', namespace = undefined) {
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: 'cluster', user: 'user', namespace } }],
    clusters: [{ name: 'cluster', cluster }],
    users: [{ name: 'user', user }],
  };
}

export async function connectWith(options) {
  const connection = await connect(options);
  onTestFinished(() => connection.cluster.close());
  return connection;
}

export async function clientOf(cluster, user = {}, files = {}) {
  const folder = folderWith({ ...files, config: kubeconfigOf(cluster, user) });
  return (await connectWith({ kubeconfig: join(folder, 'config') })).cluster;
}
