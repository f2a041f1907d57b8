import { execFile } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { repeatsIn } from '../../src/kube/repeated-items.ts';
import { folderWith, tideway } from '../cli.ts';
import { asYaml, configMap, deployment } from '../engine/objects.ts';
import { startServer } from './servers.ts';

const [open, closed] = await Promise.all([startServer(['1.0.0']), startServer(['2.0.0'], '', 'me:s3cret')]);
const LOGIN = ['--username=me', '--password=s3cret'];

/** Helm and Tideway, for a user with an empty home. */
function newUser() {
  const HOME = folderWith({});
  const env = { HOME, HELM_CONFIG_HOME: join(HOME, 'helm'), XDG_CACHE_HOME: join(HOME, 'cache'), DOCKER_CONFIG: HOME };
  return {
    helm: (...args: string[]) => promisify(execFile)('helm', args, { env: { ...process.env, ...env } }),
    fetch: (path: string, files = {}) => tideway(['fetch', path], { cwd: folderWith(files), env }),
  };
}

describe.concurrent('remote charts', () => {
  test('an added repository gives its name and its credentials, and disturbs no other', async () => {
    const { helm, fetch } = newUser();
    await helm('repo', 'add', 'private', `http://${closed.host}/charts/`, ...LOGIN);
    expect(await fetch('private/echo')).toMatchObject({ code: 0, stdout: expect.stringMatching(/^fetched/) });
    const dependencies = [{ name: 'echo', version: '1.0.0', repository: `http://${open.host}/charts` }];
    const files = { 'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'top', version: '1.0.0', dependencies }) };
    expect(await fetch('.', files)).toMatchObject({ code: 0, stdout: expect.stringMatching(/^fetched/) });
    expect((await fetch('unknown/echo')).stderr).toContain('no such file or folder');
  });

  test('an OCI registry is read with the credentials of `helm registry login`', async () => {
    const { helm, fetch } = newUser();
    const chart = `oci://${closed.host}/oci/echo:2.0.0`;
    expect((await fetch(chart)).code).toBe(1);
    await helm('registry', 'login', closed.host, '--plain-http', ...LOGIN);
    expect((await fetch(chart)).code).toBe(0);
  });
});

describe.concurrent('bad input', () => {
  const cwd = folderWith({
    'chart/Chart.yaml': 'apiVersion: v2\nname: small\nversion: 1.0.0',
    'chart/templates/a.yaml': `${asYaml([configMap('a')])}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: hunter2hunter2}}`,
    'odd/Chart.yaml': 'apiVersion: v2\nname: odd\nversion: 1.0.0',
    'odd/templates/a.yaml': asYaml([configMap('a', { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': 'first' })]),
    'prod.yaml': 'replicas: 2',
    leaky: '#!/bin/sh\ngrep hunter >&2; exit 1',
  });
  chmodSync(join(cwd, 'leaky'), 0o755);

  test.for([
    ['rehearse chart prod.yaml', /prod.yaml:1: .*--values prod.yaml/],
    ['rehearse chart --post-renderer true', /printed no manifest/],
    ['rehearse chart --post-renderer ./leaky', /leaky failed: k: \*\*\*/],
    ['rehearse chart --set-json password={"a":hunter2hunter2}', /write KEY=JSON$/m],
    ['rehearse odd', /hook-weight[^]*--order helm/],
    ['upgrade --install shop chart', /tideway apply NAME -f CHART/],
  ] as const)('%s', async ([command, message]) => {
    const { code, stderr } = await tideway(command.split(' '), { cwd });
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
    expect(stderr).not.toContain('hunter2');
  });
});

test('a repeated variable stays if another is made from it', () => {
  const repeated = (...pairs: string[]) => {
    const env = pairs.map((pair) => ({ name: pair[0], value: pair.slice(2) }));
    const body = deployment('web', {}, { containers: [{ name: 'web', env }] });
    return repeatsIn({ type: 'Deployment.apps', body } as any).flatMap(({ names }) => names);
  };
  expect(repeated('A=1', 'A=2', 'B=$(A)')).toEqual(['A']);
  expect(repeated('A=1', 'B=$(A)', 'A=2')).toEqual([]);
  expect(repeated('A=1', 'A=$(A):2')).toEqual([]);
});
