// Synthesizers, git and inline manifests, and what becomes of a source that fails.
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { dirname, join } from 'node:path';
import { it } from 'vitest';
import { folderWith } from '../../cli.ts';
import { git as gitIn } from '../../git.ts';
import { listenOnLoopback } from '../../loopback.ts';
import { EMPTY, ref } from './eno-scenarios.ts';
import { configMap, eno, resourceList, stays, type Shard } from './test-namespace.ts';

/** `commit` takes objects, texts, or `null` for a file that is to go, and gives the commit. */
export function repository() {
  const folder = folderWith({});
  const git = (...args: string[]) => gitIn(folder, ...args);
  git('init', '--quiet', '--initial-branch=main');
  const commit = (files: Record<string, object | string | null>) => {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      if (content === null) rmSync(join(folder, name));
      else writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
    }
    git('add', '--all');
    git('commit', '--quiet', '--message=change');
    return git('rev-parse', 'HEAD');
  };
  return { folder, git, commit, source: (more = {}) => ({ url: `file://${folder}`, interval: '1s', ...more }) };
}

/** Git's smart protocol over HTTP. */
export function answerGit(folder: string, request: IncomingMessage, response: ServerResponse): void {
  const isListing = request.method === 'GET';
  const args = ['upload-pack', '--stateless-rpc', ...(isListing ? ['--advertise-refs'] : []), folder];
  const child = execFile('git', args, { encoding: 'buffer' }, (_, stdout) => {
    response.writeHead(200, {
      'content-type': `application/x-git-upload-pack-${isListing ? 'advertisement' : 'result'}`,
    });
    response.end(Buffer.concat([Buffer.from(isListing ? '001e# service=git-upload-pack\n0000' : ''), stdout]));
  });
  request.pipe(child.stdin!.on('error', () => {}));
}

/** A git server on loopback, for one login alone. */
async function serve(folder: string, login: string) {
  const server = createServer((request, response) => {
    if (request.headers.authorization !== `Basic ${Buffer.from(login).toString('base64')}`)
      return void response.writeHead(401).end();
    answerGit(folder, request, response);
  });
  const port = await listenOnLoopback(server);
  return {
    url: `http://127.0.0.1:${port}/r.git`,
    close: () => server.close().closeAllConnections(),
  };
}

export function sources({ stage }: Shard, logs: () => unknown[]): void {
  it('speaks the KRM protocol, and lets a binding beat an implicit one', async ({ expect }) => {
    const s = await stage();
    const folder = folderWith({});
    await Promise.all(['implicit', 'bound', 'second'].map((name) => s.put(configMap(name))));
    const refs = [{ ...ref('implicit'), key: 'first' }, ref('absent', { optional: true }), ref('second')];
    const output = resourceList([], [{ severity: 'warning', message: 'mind this', tags: { a: 'b' } }]);
    await s.synthesizer(`cat >${folder}/in; env >${folder}/env; echo '${output}'`, { refs });
    const synthesisEnv = [
      { name: 'COLOUR', value: 'red' },
      { name: 'IMAGE', value: 'forged' },
    ];
    const bindings = [
      { key: 'first', resource: { name: 'bound' } },
      { key: 'surplus', resource: { name: 'x' } },
    ];
    await s.compose('c', { synthesizer: { name: s.namespace }, synthesisEnv, bindings });
    const { currentSynthesis } = await s.reaches('c', 'Ready');

    const item = (name: string, key: string) => ({
      kind: 'ConfigMap',
      metadata: { name, annotations: eno({ 'input-key': key }) },
    });
    expect(JSON.parse(readFileSync(join(folder, 'in'), 'utf8'))).toMatchObject({
      ...{ apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList' },
      items: [item('bound', 'first'), item('second', 'second')],
      functionConfig: { kind: 'ConfigMap', optionalRefs: ['absent'] },
    });
    const env = readFileSync(join(folder, 'env'), 'utf8');
    const wanted = [
      'COLOUR=red',
      'IMAGE=none',
      'COMPOSITION_NAME=c',
      `COMPOSITION_NAMESPACE=${s.namespace}`,
      `SYNTHESIS_UUID=${currentSynthesis.uuid}`,
    ];
    expect(env.split('\n')).toEqual(expect.arrayContaining(wanted));
    expect(env).not.toContain('KUBECONFIG');
    expect(currentSynthesis.results).toEqual([{ severity: 'warning', message: 'mind this', tags: { a: 'b' } }]);
    await expect.poll(() => s.events('SynthesisWarning')).toEqual(['mind this']);
  });

  it('leaves the running revision alone when a synthesis is refused, and gives the real reason', async ({ expect }) => {
    const s = await stage();
    await s.put(configMap('theirs'));
    const claim = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data', annotations: eno({ readiness: 'true' }) },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    };
    const needing = (name: string, other: string) =>
      configMap(name, {}, {}, { annotations: { 'tideway.dev/apply-needs': `ConfigMap/${other}` } });
    await s.emit('c', [configMap('a'), claim]);
    const { currentSynthesis } = await s.reaches('c', 'Ready');
    const cases: [object[] | string, RegExp][] = [
      ['', /^Synthesizer error: it wrote nothing/],
      ['kind: ResourceList', /not one JSON value/],
      ['{"error": "oops"}', /not a ResourceList/],
      [[{ apiVersion: 'v1', kind: 'ConfigMap' }], /items:1: metadata.name is missing/],
      [[claim, configMap('b'), configMap('b', { x: '1' })], /items:3: ConfigMap .*b is already declared/],
      [[claim, needing('x', 'y'), needing('y', 'x')], /would deadlock: .*ConfigMap x .*ConfigMap y/],
      [[claim, configMap('theirs')], /set spec.adopt/],
      [[], /Add PersistentVolumeClaim to spec.allowDelete/],
    ];
    for (const [output, reason] of cases) {
      await s.emit('c', output);
      expect((await s.reaches('c', 'SynthesisBackoff', reason)).currentSynthesis).toEqual(currentSynthesis);
    }
    expect(await s.names()).toEqual(['a', 'theirs']);
    await s.emit('c', [configMap('theirs', { now: 'ours' })], { adopt: true, allowDelete: ['PersistentVolumeClaim'] });
    await s.reaches('c', 'Ready');
    expect([await s.list('PersistentVolumeClaim'), (await s.get('ConfigMap', 'theirs')).data]).toEqual([
      [],
      { now: 'ours' },
    ]);
  });

  it('keeps the values of Secrets out of the status, the Events and the log', async ({ expect }) => {
    const s = await stage();
    await s.put({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's' },
      stringData: { password: 'hunter2-hunter2' },
    });
    const refs = [{ key: 's', resource: { version: 'v1', kind: 'Secret', name: 's' } }];
    await s.synthesizer('cat >&2; echo bad password hunter2-hunter2 >&2; exit 1', { refs });
    await s.compose('c', { synthesizer: { name: s.namespace } });
    const status = await s.reaches('c', 'SynthesisBackoff', /exited with code 1: .*bad password \*\*\*$/s);
    await expect.poll(() => s.events('SynthesisBackoff')).not.toEqual([]);
    expect(JSON.stringify([status, await s.list('Event'), logs()])).not.toMatch(/hunter2|aHVudGVyMi/);
    await s.remove('Composition', 'c');
  });

  it('stops a command at its execTimeout, and finds a Synthesizer by its labels', async () => {
    const s = await stage();
    await s.compose('c', { synthesizer: { labelSelector: { matchLabels: { owner: s.namespace } } } });
    await s.reaches('c', 'MissingSynthesizer', /matches none/);
    await s.synthesizer('sleep 600', { execTimeout: '300ms' });
    await s.patch('Synthesizer', s.namespace, { metadata: { labels: { owner: s.namespace } } });
    await s.reaches('c', 'SynthesisBackoff', /execTimeout of 300ms/);
    await s.synthesizer(EMPTY);
    await s.reaches('c', 'Ready');
  });

  it('stops a command whose output never ends', async () => {
    const s = await stage();
    await s.synthesizer('yes', { execTimeout: '1m' });
    await s.compose('c', { synthesizer: { name: s.namespace } });
    await s.reaches('c', 'SynthesisBackoff', /wrote more than 64 MiB/);
    await s.remove('Composition', 'c');
  });

  it('obeys ignore-side-effects, force-resynthesis and deferred inputs', async ({ expect }) => {
    const s = await stage();
    const touch = (name: string, marks = {}) => s.put(configMap(name, { at: String(Math.random()) }, marks));
    const current = async () => (await s.status('c')).currentSynthesis;
    await Promise.all([touch('plain'), touch('slow')]);
    await s.synthesizer(EMPTY, { refs: [ref('plain'), ref('slow', { defer: true })] });
    await s.compose('c', { synthesizer: { name: s.namespace } });
    await s.reaches('c', 'Ready');
    await touch('slow');
    await expect.poll(current).toMatchObject({ trigger: 'DeferredInputChanged', deferred: true });

    const annotate = (marks) => s.patch('Composition', 'c', { metadata: { annotations: eno(marks) } });
    await annotate({ 'ignore-side-effects': true });
    const { uuid } = await current();
    await touch('plain');
    await s.synthesizer(`${EMPTY} # changed`, { refs: [ref('plain'), ref('slow', { defer: true })] });
    await stays(async () => expect((await current()).uuid).toBe(uuid));
    await annotate({ 'force-resynthesis': uuid });
    await expect.poll(current).toMatchObject({ trigger: 'Forced', observedSynthesizerGeneration: 2 });
    await touch('plain', { 'ignore-side-effects': false });
    await expect.poll(current).toMatchObject({ trigger: 'InputChanged' });
  });

  it('syncs and prunes from git, and prunes nothing for an empty, broken or unreachable commit', async ({ expect }) => {
    const s = await stage();
    const { commit, source, git } = repository();
    const first = commit({
      'app/a.yaml': configMap('a', { v: '1' }),
      'app/b.yaml': configMap('b'),
      'other/c.yaml': configMap('c'),
    });
    await s.compose('c', { git: source({ path: 'app', ref: 'main' }) });
    expect((await s.reaches('c', 'Ready')).currentSynthesis.commit).toBe(first);
    expect(await s.names()).toEqual(['a', 'b']);

    const second = commit({ 'app/a.yaml': configMap('a', { v: '2' }), 'app/b.yaml': null });
    await expect
      .poll(async () => (await s.status('c')).currentSynthesis)
      .toMatchObject({ commit: second, ready: expect.any(String) });
    expect([await s.names(), (await s.get('ConfigMap', 'a')).data]).toEqual([['a'], { v: '2' }]);

    git('branch', '--move', 'elsewhere');
    await s.reaches('c', 'Ready', /no branch or tag main/);
    git('branch', '--move', 'main');
    commit({ 'app/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: [' });
    await s.reaches('c', 'SynthesisBackoff', /^app\/a.yaml:\d: bad YAML/);
    commit({ 'app/a.yaml': '# nothing' });
    await s.reaches('c', 'SynthesisBackoff', /no objects .*spec.allowEmpty/);
    expect(await s.names()).toEqual(['a']);
    await s.patch('Composition', 'c', { spec: { allowEmpty: true } });
    await s.reaches('c', 'Ready');
    expect(await s.names()).toEqual([]);
    await s.remove('Composition', 'c');
  });

  it('renders a HelmRelease when its turn comes', async ({ expect }) => {
    const s = await stage();
    const { commit, source } = repository();
    const here = { apiVersion: 'source.toolkit.fluxcd.io/v1', kind: 'GitRepository', metadata: { name: 'here' } };
    const release = (name: string, dependsOn: object[]) => ({
      ...{ apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', metadata: { name } },
      spec: { dependsOn, chart: { spec: { chart: name, sourceRef: { kind: 'GitRepository', name: 'here' } } } },
    });
    const looked = '(lookup "v1" "ConfigMap" .Release.Namespace "base").data | required "base is missing"';
    commit({
      'root/source.yaml': { ...here, spec: { url: source().url } },
      'root/base.yaml': release('base', []),
      'root/app.yaml': release('app', [{ name: 'base' }]),
      'base/Chart.yaml': 'apiVersion: v2\nname: base\nversion: 1.0.0',
      'base/templates/c.yaml': configMap('base', { v: '1' }),
      'app/Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0',
      'app/templates/c.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {{ ${looked} | toJson }}`,
    });
    await s.compose('c', { git: source({ path: 'root' }) });
    const { currentSynthesis, previousSynthesis } = await s.reaches('c', 'Ready');
    expect([currentSynthesis.revision, previousSynthesis]).toEqual([1, undefined]);
    expect((await s.get('ConfigMap', 'app')).data).toEqual({ v: '1' });
  });

  it('follows Applications, renders charts, and reads tags, ranges and commits', async ({ expect }) => {
    const s = await stage();
    const { commit, source, git } = repository();
    const application = {
      ...{ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { name: 'child' } },
      spec: {
        source: { repoURL: source().url, path: 'child', targetRevision: 'HEAD' },
        destination: { name: 'in-cluster', namespace: s.namespace },
      },
    };
    const first = commit({
      'root/app.yaml': application,
      'child/kustomization.yaml': 'resources: [a.yaml]\nnamePrefix: child-',
      'child/a.yaml': configMap('a'),
      'chart/Chart.yaml': 'apiVersion: v2\nname: chart\nversion: 1.0.0',
      'chart/prod.yaml': 'a: file\nb: file',
      'chart/templates/c.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata: {{ toJson .Values }}',
      'pinned/p.yaml': configMap('pinned'),
    });
    git('tag', '--annotate', '--message=tag', 'v1.2.0');
    commit({ 'pinned/p.yaml': configMap('later'), 'chart/prod.yaml': 'a: later' });
    git('tag', 'v2.0.0');
    const helm = { valueFiles: ['prod.yaml'], values: { b: 'inline' }, set: ['c=set'] };
    await Promise.all([
      s.compose('apps', { git: source({ path: 'root', interval: '1h' }) }),
      s.compose('release', { git: source({ path: 'chart', ref: '^1', helm, interval: '1h' }) }),
      s.compose('commit', { git: source({ path: 'pinned', ref: first.slice(0, 10), interval: '1h' }) }),
      s.compose('outside', { git: source({ path: '../..', interval: '1h' }) }),
    ]);
    const [, release] = await Promise.all(['apps', 'release', 'commit'].map((name) => s.reaches(name, 'Ready')));
    expect([await s.names(), release.currentSynthesis.commit]).toEqual([['child-a', 'pinned', 'release'], first]);
    expect((await s.get('ConfigMap', 'release')).data).toEqual({ a: 'file', b: 'inline', c: 'set' });
    await s.reaches('outside', 'SynthesisBackoff', /leads out of its repository/);
    await s.remove('Composition', 'outside');
  });

  it('logs in to a git server with a Secret', async ({ expect, onTestFinished }) => {
    const s = await stage();
    const { commit, folder } = repository();
    commit({ 'a.yaml': configMap('a') });
    const { url, close } = await serve(folder, 'me:open-sesame');
    onTestFinished(close);
    const login = (password: string) =>
      s.put({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'login' },
        stringData: { username: 'me', password },
      });
    await login('wrong');
    await s.compose('c', { git: { url, secretRef: { name: 'login' } } });
    await s.reaches('c', 'SynthesisBackoff', /^git failed: /);
    await login('open-sesame');
    await s.reaches('c', 'Ready');
    expect(await s.names()).toEqual(['a']);
    await s.remove('Composition', 'c');
  });

  it('has the API server refuse what is not valid', async ({ expect }) => {
    const s = await stage();
    await expect(s.compose('c', {})).rejects.toThrow('exactly one of');
    await expect(s.compose('c', { resources: [], git: { url: 'x' } })).rejects.toThrow('exactly one of');
    await expect(s.compose('c', { git: { url: 'x', interval: '1ms' } })).rejects.toThrow('at least 1s');
    await expect(s.compose('c', { resources: [], prune: false })).rejects.toThrow('prune');
    await expect(s.synthesizer('', { execTimeout: '1h' })).rejects.toThrow('at most podTimeout');
    await expect(s.synthesizer('', { rollout: { batchSize: '0%' } })).rejects.toThrow('or a percentage');
    await s.compose('c', { resources: [] });
    await expect(s.compose('c', { resources: [], kubeConfig: { secretRef: { name: 'k' } } })).rejects.toThrow(
      'cannot be added',
    );
  });
}
