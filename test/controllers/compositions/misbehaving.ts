// Compositions that would stall a controller, for the tests and the benchmark of isolation.
import { createServer, type Socket } from 'node:net';
import { listenOnLoopback } from '../../loopback.ts';

const annotated = (name: string, annotations: object) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, annotations },
});
const loops = (length: number, test: string) => `lists.range(${length}).all(a, lists.range(${length}).all(b, ${test}))`;

export function costlyPattern(name: string): object[] {
  return [annotated(name, { 'tideway.dev/ready-when': loops(200, "self.kind.matches('^[A-Za-z]{1,900}$')") })];
}

export function costlyLoops(name: string): object[] {
  return [annotated(name, { 'tideway.dev/ready-when': loops(5000, 'a + b >= 0') })];
}

/** Each expression is well within its own limit. */
export function manyExpressions(name: string): object[] {
  return Array.from({ length: 100 }, (_, index) =>
    annotated(`${name}-${index}`, { 'tideway.dev/ready-when': loops(300, `a + b + ${index} >= 0`) }),
  );
}

/** Each would set `data.key`. */
export function manyOverrides(name: string, count = 300): object[] {
  const override = { path: 'self.data.key', value: 'set', condition: loops(200, 'a + b >= 0') };
  return [annotated(name, { 'eno.azure.io/overrides': JSON.stringify(Array(count).fill(override)) })];
}

/** Each document stays within the limits by itself. */
export function aliasFiles(count = 300): Record<string, string> {
  const levels = [1, 2, 3, 4].map((level) => `l${level}: &l${level} [${`*l${level - 1},`.repeat(10)}]`);
  const file = (index: number) =>
    ['apiVersion: v1', 'kind: ConfigMap', `metadata: {name: a${index}}`, 'l0: &l0 [x, x, x, x]', ...levels].join('\n');
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`a${index}.yaml`, file(index)]));
}

export const LOOPING_CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: loop\nversion: 1.0.0\n',
  'templates/loop.yaml': '{{ $n := until 9999 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}',
};

/** A server on loopback that accepts connections and never answers. */
export async function silentServer() {
  const open = new Set<Socket>();
  const server = createServer((socket) => {
    open.add(socket.on('error', () => {}).on('close', () => open.delete(socket)));
    socket.resume();
  });
  const port = await listenOnLoopback(server);
  return {
    address: `127.0.0.1:${port}`,
    connections: () => open.size,
    close() {
      server.close();
      for (const socket of open) socket.destroy();
    },
  };
}
