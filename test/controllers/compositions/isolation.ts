// A Composition that misbehaves costs only itself, and says why.
import { execFileSync } from 'node:child_process';
import { createServer } from 'node:http';
import { it } from 'vitest';
import { listenOnLoopback } from '../../loopback.ts';
import * as bad from './misbehaving.ts';
import { answerGit, repository } from './sources.ts';
import { configMap, type Shard } from './test-namespace.ts';

function healthySource() {
  const repo = repository();
  repo.commit({ 'a.json': configMap('healthy') });
  return repo;
}

/** Serves a repository over HTTP, but leaves the requests of the methods in `stalled` without an answer. */
async function stallingServer(folder: string) {
  const stalled = new Set<string>();
  let held = 0;
  const server = createServer((request, response) => {
    if (stalled.has(request.method!)) {
      held++;
      return void response.on('close', () => held--);
    }
    answerGit(folder, request, response);
  });
  const port = await listenOnLoopback(server);
  return {
    url: `http://127.0.0.1:${port}/r.git`,
    held: () => held,
    stalled,
    close: () => server.close().closeAllConnections(),
  };
}

export function isolation({ stage }: Shard): void {
  it('stops one costly expression and many cheaper ones, writes nothing on them, and recovers', async ({ expect }) => {
    const s = await stage();
    const specs = {
      pattern: bad.costlyPattern('p'),
      many: bad.manyExpressions('m'),
      overrides: bad.manyOverrides('o'),
    };
    for (const [name, resources] of Object.entries(specs)) await s.compose(name, { resources });
    await s.reaches('pattern', 'Reconciling', /CEL expressions are too much work.*ConfigMap p$/);
    for (const name of ['many', 'overrides']) await s.reaches(name, 'Reconciling', /too much work/);
    expect(await s.get('ConfigMap', 'o')).toBeUndefined();

    // One override is more than ordinary work, and within the limit.
    const [object] = bad.manyOverrides('o', 1);
    await s.compose('overrides', { resources: [object] });
    await s.reaches('overrides', 'Ready');
    expect((await s.get('ConfigMap', 'o')).data).toEqual({ key: 'set' });
    for (const name of ['pattern', 'many']) await s.remove('Composition', name).then(() => s.gone('Composition', name));
  });

  it('refuses aliases that are spread over many files', async () => {
    const [s, repo] = [await stage(), repository()];
    repo.commit(bad.aliasFiles(20));
    await s.compose('c', { git: repo.source() });
    await s.reaches('c', 'SynthesisBackoff', /^a\d+\.yaml:1: .*aliases expand the input/);
    await s.remove('Composition', 'c');
  });

  it('serves others while remotes hang, says which do, and disconnects on deletion', async ({
    expect,
    onTestFinished,
  }) => {
    const [s, server] = [await stage(), await bad.silentServer()];
    onTestFinished(server.close);
    const names = Array.from({ length: 12 }, (_, index) => `hung-${index}`);
    // Over HTTP the connection is held by a program that git starts.
    const urlOf = (index: number) => `${index % 2 ? 'git' : 'http'}://${server.address}/r.git`;
    await Promise.all(names.map((name, index) => s.compose(name, { git: { url: urlOf(index) } })));
    await expect.poll(server.connections).toBe(12);
    await s.compose('healthy', { git: healthySource().source() });
    await s.reaches('healthy', 'Ready');
    await s.reaches('hung-0', 'SynthesisBackoff', /the remote gave no answer for 20 s/);
    await expect.poll(server.connections).toBe(12);
    for (const name of names) await s.remove('Composition', name);
    // Well before they would time out again.
    await expect.poll(server.connections, { timeout: 12_000 }).toBe(0);
  });

  it('disconnects a fetch and a poll whose Composition changes or goes', async ({ expect, onTestFinished }) => {
    const [s, repo] = [await stage(), healthySource()];
    const server = await stallingServer(repo.folder);
    onTestFinished(server.close);
    const hangsUp = () => expect.poll(server.held, { timeout: 12_000 }).toBe(0);
    server.stalled.add('POST');
    await s.compose('c', { git: { url: server.url, interval: '1s' } });
    await expect.poll(async () => (await s.status('c'))?.conditions[0].message).toBe('it waits for the git remote');
    await expect.poll(server.held).toBe(1);
    server.stalled.clear();
    await s.compose('c', { git: { url: server.url, interval: '2s' } });
    await hangsUp();
    await s.reaches('c', 'Ready');

    server.stalled.add('GET');
    await expect.poll(server.held).toBe(1);
    await s.remove('Composition', 'c');
    await hangsUp();
  });

  it('kills the Helm of a template that loops when its Composition is deleted', async ({ expect }) => {
    const [s, repo] = [await stage(), repository()];
    repo.commit(bad.LOOPING_CHART);
    const helms = () =>
      execFileSync('ps', ['-eo', 'args='], { encoding: 'utf8' })
        .split('\n')
        .filter((line) => line.includes('helm') && line.includes(s.namespace));
    await s.compose('c', { git: repo.source() });
    await expect.poll(helms, { interval: 200 }).toHaveLength(1);
    await expect.poll(async () => (await s.status('c'))?.conditions[0].message).toBe('it is still being rendered');
    await s.remove('Composition', 'c');
    await expect.poll(helms, { interval: 200, timeout: 30_000 }).toEqual([]);
  });
}
