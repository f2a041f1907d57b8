// The mistakes that a new user makes on the command line.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadDesired } from '../../src/app/request/load-desired.ts';
import { loadWarnings } from '../../src/load/result/result.ts';
import { folderWith, tideway } from '../cli.ts';
import { asYaml, configMap } from '../engine/objects.ts';

const cwd = folderWith({
  'app.yaml': asYaml([configMap('page')]),
  'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'chart/templates/app.yaml': asYaml([configMap('page')]),
  'good.yaml': 'replicas: 2\n',
  'broken.yaml': 'replicas: [\n',
  'a/helmfile.yaml': 'releases: []\n',
  'b/helmfile.yaml': 'releases: []\n',
});

test.concurrent.for([
  ['check app.yaml --root nowhere', "argument 'nowhere' is invalid. There is no such folder."],
  ['check chart --values good.yaml --values broken.yaml', 'failed to parse broken.yaml'],
  ['list -o json', 'use --format'],
  ['diff shop', 'use `tideway plan'],
  ['apply -f app.yaml', "missing required argument 'name'\n(as in `tideway apply NAME -f"],
  ['apply shop', "required option '-f"],
  ['apply Shop -f app.yaml', "'Shop' is invalid"],
  ['status Shop', "'Shop' is invalid"],
  ['why', "missing required argument 'target'"],
  ['delete shop -f a', 'either a name or -f'],
  ['delete -f a -f b', 'a with b is not a helmfile'],
])('`tideway %s` is refused with the cause', async ([line, message], { expect }) => {
  expect(await tideway(line.split(' '), { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('check takes its path after -f, as apply does', async () => {
  expect(await tideway(['check', '-f', 'app.yaml'], { cwd })).toEqual(await tideway(['check', 'app.yaml'], { cwd }));
});

test('invalid manifests that were only found can be ignored, and the error says so', async () => {
  const twins = { 'old/a.yaml': asYaml([configMap('twin')]), 'old/b.yaml': asYaml([configMap('twin')]) };
  const files = { ...twins, 'app/page.yaml': asYaml([configMap('page')]) };
  const [found, named, ignored] = await Promise.all([
    tideway(['check'], { cwd: folderWith(files) }),
    tideway(['check', ...Object.keys(twins)], { cwd: folderWith(files) }),
    tideway(['check'], { cwd: folderWith({ ...files, 'tideway.yaml': 'ignore: [old]\n' }) }),
  ]);
  expect([found.code, named.code, ignored.code]).toEqual([2, 2, 0]);
  expect(found.stderr).toContain('under `ignore` in tideway.yaml');
  expect(named.stderr).not.toContain('ignore');
});

test('a version beside a local chart is named as unused', async () => {
  const options = { paths: [join(cwd, 'chart')], namespace: 'default', follow: false, version: '2.0.0' };
  const { input } = await loadDesired(options, 'declared');
  expect(loadWarnings(input.messages)).toEqual([expect.stringContaining('--version is for a remote chart')]);
});

test('a rehearsal that deadlocks suggests only flags that rehearse has', async () => {
  const { stdout } = await tideway(['rehearse', 'examples/hello/app.yaml']);
  expect(stdout.match(/--[a-z-]+/g)).toEqual(['--order']);
});
