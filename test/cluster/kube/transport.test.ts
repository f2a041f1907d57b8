import { once } from 'node:events';
import { constants } from 'node:http2';
import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Credentials } from '../../../src/cluster/kube/credentials.ts';
import { endpointOf } from '../../../src/cluster/kube/endpoint.ts';
import { KubeCluster } from '../../../src/cluster/kube/kube-cluster.ts';
import { KubeconfigEntry } from '../../../src/cluster/kube/kubeconfig.ts';
import { Transport } from '../../../src/cluster/kube/transport.ts';
import { address, clientOf, echo, listen, mockServer, type } from './mock-server.ts';

const UNREACHABLE = { status: 0, reason: 'Unreachable' };
const EVENT = { type: 'ADDED', object: { metadata: { name: 'é' } } };
const LINE = `${JSON.stringify(EVENT)}\n`;

const watchOf = (client, signal = new AbortController().signal) =>
  client.watch({ type }, '1', signal)[Symbol.asyncIterator]();

function impatientClient(fields, patience) {
  const cluster = new KubeconfigEntry('', '', fields);
  const transport = new Transport(
    endpointOf(cluster),
    new Credentials(new KubeconfigEntry('', '', {}), cluster),
    patience,
  );
  onTestFinished(() => transport.close());
  return new KubeCluster(transport);
}

describe.each([
  ['2.0', { http1: false }],
  ['1.1', { http1: true }],
])('HTTP/%s', (httpVersion, options) => {
  test('is chosen by ALPN, and its connection is used again', async () => {
    const { cluster, sockets } = await mockServer(echo, options);
    const client = await clientOf(cluster);
    expect(await client.apply(address, {})).toMatchObject({ httpVersion });
    const opened = sockets.length;
    await client.delete(address);
    await client.get(address);
    expect(sockets).toHaveLength(opened);
  });

  test('a 429 is reported once, with its Retry-After', async () => {
    let calls = 0;
    const { cluster } = await mockServer((_, response) => {
      calls++;
      response.writeHead(429, { 'retry-after': '3' }).end('Too many requests, please try again later.\n');
    }, options);
    const refusal = { status: 429, reason: 'TooManyRequests', retryAfterMs: 3000 };
    await expect((await clientOf(cluster)).get(address)).rejects.toMatchObject(refusal);
    expect(calls).toBe(1);
  });

  test('a watch joins split events, and ends when the server does', async () => {
    const bytes = Buffer.from(LINE);
    const middle = bytes.indexOf('é') + 1;
    let answer;
    const { cluster } = await mockServer((_, response) => {
      answer = response;
      response.write(Buffer.concat([bytes, bytes.subarray(0, middle)]));
    }, options);
    const watch = watchOf(await clientOf(cluster));
    expect((await watch.next()).value).toEqual(EVENT);
    answer.end(bytes.subarray(middle));
    expect((await watch.next()).value).toEqual(EVENT);
    expect((await watch.next()).done).toBe(true);
  });

  test('a watch throws the Status of an error event', async () => {
    const event = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } };
    const { cluster } = await mockServer((_, response) => response.end(`${JSON.stringify(event)}\n`), options);
    await expect(watchOf(await clientOf(cluster)).next()).rejects.toMatchObject({ status: 410, reason: 'Expired' });
  });

  test.each(['abort', 'return'])('a watch frees its stream on %s', async (way) => {
    let closed;
    const { cluster } = await mockServer((_, response) => {
      closed = once(response, 'close');
      response.write(LINE);
    }, options);
    const stop = new AbortController();
    const watch = watchOf(await clientOf(cluster), stop.signal);
    await watch.next();
    const end = way === 'abort' ? watch.next() : watch.return();
    if (way === 'abort') stop.abort();
    expect((await end).done).toBe(true);
    await closed;
  });

  test('closing fails what is in flight and what comes later, and drops every connection', async () => {
    const { cluster, sockets } = await mockServer((_, response) => response.write(LINE), options);
    const client = await clientOf(cluster);
    const call = client.get(address);
    const watch = watchOf(client);
    await watch.next();
    const pending = [call, watch.next()];
    client.close();
    const outcomes = await Promise.allSettled([...pending, client.get(address)]);
    expect(outcomes).toMatchObject(Array(3).fill({ reason: UNREACHABLE }));
    await expect.poll(() => sockets.every((socket) => socket.destroyed)).toBe(true);
  });

  test.each([
    ['never begins', () => undefined],
    ['never ends', (_, response) => response.write('{')],
  ])('an answer that %s times out', async (_, handler) => {
    const client = impatientClient((await mockServer(handler, options)).cluster, { requestMs: 200 });
    await expect(client.get(address)).rejects.toMatchObject({ status: 0, message: expect.stringMatching('timed out') });
  });

  test('a write whose connection breaks is not sent again, and the next call reconnects', async () => {
    let calls = 0;
    const { cluster, sockets } = await mockServer((request, response) => {
      if (++calls > 1) return echo(request, response);
      for (const socket of sockets) socket.destroy();
    }, options);
    const client = await clientOf(cluster);
    await expect(client.create(address, {})).rejects.toMatchObject(UNREACHABLE);
    await client.get(address);
    expect(calls).toBe(2);
  });
});

test('after a GOAWAY, the request under way finishes and the next takes a new connection', async () => {
  const { cluster, sockets } = await mockServer((request, response) => {
    request.stream.session.goaway();
    echo(request, response);
  });
  const client = await clientOf(cluster);
  for (const count of [1, 2, 3]) {
    expect(await client.get(address)).toHaveProperty('url');
    expect(sockets).toHaveLength(count);
  }
});

test.each([
  ['stream', (stream) => stream.close(constants.NGHTTP2_NO_ERROR)],
  ['session', (stream) => stream.session.destroy()],
])('a %s that the server ends without an error or an answer fails the request', async (_, end) => {
  const { cluster } = await mockServer((request) => request.resume().on('end', () => end(request.stream)));
  await expect((await clientOf(cluster)).apply(address, {})).rejects.toMatchObject(UNREACHABLE);
});

test('a request that the server never began is sent again', async () => {
  let calls = 0;
  const { cluster } = await mockServer((request, response) =>
    ++calls === 1 ? request.stream.close(constants.NGHTTP2_REFUSED_STREAM) : echo(request, response),
  );
  expect(await (await clientOf(cluster)).create(address, {})).toHaveProperty('url');
  expect(calls).toBe(2);
});

test("watches respect the server's limit on streams, and share no connection with writes", async () => {
  const { cluster, sockets } = await mockServer(
    (request, response) => (request.url.includes('watch') ? response.write(LINE) : echo(request, response)),
    { settings: { maxConcurrentStreams: 2 } },
  );
  const client = await clientOf(cluster);
  await Promise.all(Array.from({ length: 5 }, () => watchOf(client).next()));
  await client.apply(address, {});
  expect(sockets).toHaveLength(4);
});

test('a watch on a connection that has gone silent fails', async () => {
  const { cluster, port } = await mockServer((_, response) => response.write(LINE));
  let goSilent;
  const relay = await listen(
    createServer((caller) => {
      const backend = connect(port, '127.0.0.1').on('error', () => caller.destroy());
      caller.pipe(backend).pipe(caller);
      goSilent = () => backend.unpipe(caller);
    }),
  );
  const watch = watchOf(impatientClient({ ...cluster, server: `https://127.0.0.1:${relay.port}` }, { pingMs: 250 }));
  await watch.next();
  goSilent();
  await expect(watch.next()).rejects.toMatchObject({ ...UNREACHABLE, message: expect.stringMatching('pings') });
});

test('a quiet watch stays open while its pings are answered', async () => {
  const { cluster } = await mockServer((request, response) => {
    let pings = 0;
    response.write(LINE);
    request.stream.session.on('ping', () => ++pings === 4 && response.write(LINE));
  });
  const watch = watchOf(impatientClient(cluster, { pingMs: 250 }));
  await watch.next();
  expect((await watch.next()).value).toEqual(EVENT);
});

test('a server that never shakes hands is unreachable', async () => {
  const { port } = await listen(createServer());
  const client = impatientClient({ server: `https://127.0.0.1:${port}` }, { connectMs: 100 });
  await expect(client.get(address)).rejects.toMatchObject(UNREACHABLE);
});

test('a certificate must come from the authority and bear the name, unless checks are off', async () => {
  const { cluster } = await mockServer();
  const { server } = cluster;
  const get = async (fields) => (await clientOf(fields)).get(address);
  const untrusted = { status: 0, reason: 'Untrusted' };
  await expect(get({ server })).rejects.toMatchObject(untrusted);
  await expect(get({ ...cluster, 'tls-server-name': 'other.test' })).rejects.toMatchObject(untrusted);
  expect(await get({ ...cluster, 'tls-server-name': 'api.test' })).toHaveProperty('url');
  expect(await get({ server, 'insecure-skip-tls-verify': true })).toHaveProperty('url');
});
