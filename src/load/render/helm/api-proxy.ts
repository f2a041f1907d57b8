import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { ApiResponse, LiveOptions } from '../../config/load-options.ts';

/** The version, discovery and objects. A path with a dot segment or an escape could mean another. */
const READABLE = /^\/(version|apis?(\/(?!\.\.?(\/|$))[^/%]+)*)\/?$/;

/**
 * Serves reads of the cluster on loopback while `work` runs. A program that is given the URL holds no credential, and
 * can neither write nor act as anyone else. The URL has a random path, which keeps the machine's other users out.
 * If `get` throws, so does this, whatever the program made of it.
 */
export async function withApiProxy<T>(get: LiveOptions['get'], work: (url: string) => Promise<T>): Promise<T> {
  const prefix = `/${randomUUID()}`;
  let failure: Error | undefined;
  const throwIfFailed = (): void => {
    if (failure) throw failure;
  };
  const answer = async ({ method, url = '', headers }: IncomingMessage): Promise<ApiResponse> => {
    const path = url.startsWith(prefix) ? url.slice(prefix.length).split('?')[0]! : '';
    if (method !== 'GET' || !READABLE.test(path)) return refusal(403, 'Forbidden', 'a chart may only read objects');
    const types = headers.accept?.split(',').filter((type) => type.trim().startsWith('application/json'));
    try {
      return await get(path, types?.join(',') || undefined);
    } catch (error) {
      failure ??= error as Error;
      return refusal(502, 'InternalError', 'the cluster did not answer');
    }
  };
  const server = createServer((request, response) => {
    void answer(request).then(({ status, body }) => {
      response.writeHead(status, { 'content-type': contentTypeOf(body) }).end(body);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    return await work(`http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`).finally(throwIfFailed);
  } finally {
    server.close().closeAllConnections();
  }
}

export function refusal(code: number, reason: string, message: string): ApiResponse {
  const body = JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Failure', reason, message, code });
  return { status: code, body };
}

/** client-go tells aggregated discovery from the older form by the content type. */
function contentTypeOf(body: string): string {
  const version = /^\{\s*"kind":\s*"APIGroupDiscoveryList",\s*"apiVersion":\s*"[\w.]+\/(\w+)"/.exec(body)?.[1];
  return version ? `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList` : 'application/json';
}
