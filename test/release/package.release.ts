import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { beforeAll, describe, inject, test } from 'vitest';
import { folderWith } from '../cli.ts';
import { findProgram } from '../control-plane/control-plane.ts';
import { freshNamespace, plane } from '../control-plane/live.ts';
import { asYaml, configMap } from '../engine/objects.ts';
import { release, run, version } from './built.ts';
import { TOOLS } from './tools.ts';

const WAYS = {
  'the tarball, on the newest Node.js': { from: join(release, `tideway-${version}.tgz`), node: TOOLS },
  'a git URL': { from: `git+file://${inject('source')}`, node: dirname(process.execPath) },
};

describe.concurrent.for(Object.entries(WAYS))('installed from %s, outside the checkout', ([, { from, node }]) => {
  const project = folderWith({ 'package.json': '{"type": "module"}', 'app/app.yaml': asYaml([configMap('settings')]) });
  const PATH = [join(project, 'node_modules/.bin'), node, process.env.PATH].join(delimiter);
  const inProject = (program: string, ...args: string[]) => run(program, args, project, { PATH });
  beforeAll(async () => {
    await run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', from], project);
    cpSync('examples/shop/v1', join(project, 'shop'), { recursive: true });
  }, 400_000);

  test('it rehearses, checks, applies, learns and serves its page', async ({ expect, onTestFinished }) => {
    expect((await inProject('tideway', 'rehearse', 'shop', '-n', 'shop')).stdout).toContain('Every phase finished.');
    expect(JSON.parse((await inProject('tideway', 'check', 'app', '--format', 'json')).stdout).verdict).toBe('ok');
    const namespace = await freshNamespace();
    expect((await inProject('tideway', 'apply', 'app', '-f', 'app', '-n', namespace)).stdout).toContain('app is Ready');
    expect((await inProject(findProgram('kubectl'), 'tideway', 'status', '-n', namespace)).stdout).toMatch(
      /app +Ready/,
    );
    expect((await inProject(findProgram('kubectl'), 'tideway', '--help')).stdout).toContain('Usage: kubectl tideway');

    expect((await inProject('tideway', 'learn')).stderr).toMatch(/Learned \d+ rules? from [1-9]\d+ objects/);

    const ui = spawn('tideway', ['ui', '-n', namespace], { env: { PATH, KUBECONFIG: plane.kubeconfig } });
    onTestFinished(() => void ui.kill());
    const [link] = /http:\S+/.exec(String((await once(ui.stdout, 'data'))[0]))!;
    expect(await (await fetch(link)).text()).toContain('<script');
  });

  test('its bill of materials lists every package that is in the program', ({ expect }) => {
    const read = (file: string) => readFileSync(join(project, 'node_modules/tideway/dist', file), 'utf8');
    const { bomFormat, components } = JSON.parse(read('tideway.cdx.json'));
    // The bundler writes the path of each file above its code.
    const bundled = [...read('tideway.cjs').matchAll(/^\/\/ \S*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm)].map(
      ([, name]) => name,
    );
    expect([bomFormat, bundled]).toEqual(['CycloneDX', expect.arrayContaining(['js-yaml'])]);
    expect(components.map(({ name }) => name)).toEqual(expect.arrayContaining([...new Set(bundled), 'preact']));
  });

  test('a typed program loads, checks and applies through the library', async ({ expect }) => {
    const program = `
      import { apply, check, InputError, load } from 'tideway';
      const source = { paths: ['app'], namespace: '${await freshNamespace()}' };
      const fault = await load({ paths: ['nowhere'] }).catch((error) => error instanceof InputError && error.problems.length);
      console.log((await load(source)).objects[0].object.name, (await check(source)).verdict, (await apply('app', source)).result, fault);`;
    writeFileSync(join(project, 'use.ts'), program);
    await inProject(
      resolve('node_modules/.bin/tsc'),
      'use.ts',
      '--strict',
      '--module',
      'nodenext',
      '--target',
      'es2022',
    );
    expect((await inProject('node', 'use.js')).stdout).toBe('settings ok ready 1\n');
    expect(readFileSync(join(project, 'node_modules/tideway/dist/THIRD-PARTY-LICENCES.txt'), 'utf8')).toContain(
      'js-yaml',
    );
  });
});
