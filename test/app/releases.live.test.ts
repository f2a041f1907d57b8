// Many releases on the real API server: each is rendered at its turn, and has revisions of its own.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { plane } from '../control-plane/live.ts';
import { failing, LiveStack } from '../engine/live-stack.ts';
import { object, repository } from '../load/repository.ts';

const configMap = (name: string, data = '{}', metadata = '') =>
  `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}, ${metadata}}, data: ${data} }\n`;
const hook = (name: string, events: string) => configMap(name, '{}', `annotations: {helm.sh/hook: "${events}"}`);
const found = (name: string) => `lookup "v1" "ConfigMap" .Release.Namespace "${name}"`;
const crd = (group: string) => `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.${group}}
spec:
  group: ${group}
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`;
const widgetIfServed = (group: string) => `{{- if .Capabilities.APIVersions.Has "${group}/v1" }}
{apiVersion: ${group}/v1, kind: Widget, metadata: {name: w}}
{{- end }}`;

function charts(templates: Record<string, string[]>): Record<string, string> {
  const files = Object.entries(templates).flatMap(([name, documents]) => [
    [`${name}/Chart.yaml`, `{apiVersion: v2, name: ${name}, version: 1.0.0}`],
    [`${name}/templates/all.yaml`, documents.join('\n---\n')],
  ]);
  return Object.fromEntries(files);
}

/** A folder of charts, and a function that writes the helmfile that installs them and gives its path. */
function helmfileOf({ namespace }: LiveStack, templates: Record<string, string[]>) {
  const path = join(folderWith(charts(templates)), 'helmfile.yaml');
  return (settings: Record<string, object>): string => {
    const releases = Object.keys(templates).map((name) => ({ name, namespace, chart: `./${name}`, ...settings[name] }));
    writeFileSync(path, dump({ releases }, { skipInvalid: true }));
    return path;
  };
}

async function writesOf(stack: LiveStack, run: () => Promise<{ code: number | null; stderr: string }>) {
  const { length } = await stack.writes();
  const { code, stderr } = await run();
  expect(code, stderr).toBe(0);
  return (await stack.writes()).slice(length).sort();
}

test('a release is rendered at its turn, waits for no other, and is upgraded only when it changes', async () => {
  const stack = await LiveStack.create();
  const group = `${stack.namespace}.test`;
  const gate = 'annotations: {tideway.dev/ready-when: "has(self.data.open)"}';
  const helmfile = helmfileOf(stack, {
    slow: [configMap('slow', '{a: b}', gate), hook('slow-hook', 'pre-install,pre-upgrade')],
    base: [crd(group), hook('made', 'post-install')],
    app: [
      widgetIfServed(group),
      configMap('app', `{kind: "{{ required "base is missing" (${found('made')}).kind }}", x: "{{ .Values.x }}"}`),
      configMap('revision', '{number: "{{ .Release.Revision }}"}'),
      hook('app-hook', 'pre-upgrade'),
    ],
  });
  const path = helmfile({ app: { needs: ['base'] } });
  const plan = await stack.planJson(path);
  expect(plan.renderedLater).toMatchObject([{ object: { name: 'app' }, rendered: false }]);

  const run = stack.startApply(path);
  await stack.awaitObject(`Widget.${group}`, 'w');
  await stack.patch('ConfigMap', 'slow', { data: { open: 'yes' } });
  expect(await run.finished).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Ready at revision 1: 7 applied/),
  });
  expect((await stack.writes()).filter((write) => write.includes('hook'))).toEqual(['apply configmaps/slow-hook']);
  expect(await writesOf(stack, () => stack.apply(path))).toEqual([]);

  // A release that is not selected is neither repaired nor pruned.
  await stack.remove('ConfigMap', 'slow');
  helmfile({ app: { needs: ['base'], values: [{ x: 1 }] } });
  const upgrade = ['apply configmaps/app', 'apply configmaps/app-hook', 'apply configmaps/revision'];
  expect(await writesOf(stack, () => stack.apply(path, '--selector', 'name=app'))).toEqual(upgrade);
  expect((await stack.get('ConfigMap', 'revision')).data.number).toBe('2');
  expect((await stack.status()).releases).toMatchObject([
    { name: 'slow', status: 'NotReady', revision: 1 },
    { name: 'base', status: 'Ready', revision: 1 },
    { name: 'app', status: 'Ready', revision: 2 },
  ]);

  helmfile({ slow: { installed: false }, app: { installed: false } });
  expect((await stack.apply(path, '--yes')).code).toBe(0);
  expect(await stack.names('ConfigMap')).not.toContain('app');
});

test('a selector neither prunes a release that is off the list, nor makes a failed revision a good one', async () => {
  const stack = await LiveStack.create();
  const templates = { db: [configMap('db'), hook('db-hook', 'pre-install')] };
  const helmfile = helmfileOf(stack, {
    ...templates,
    app: [configMap('app'), `{{- if and .Values.broken (${found('db')}) }}{{ fail "broken" }}{{ end }}`],
  });
  const path = helmfile({ db: { timeout: 5 }, app: { needs: ['db'], values: [{ broken: true }] } });
  expect(await stack.apply(path)).toMatchObject(failing(1, 'stderr', /Release db sets timeout, which has no effect/));
  expect(await stack.apply(path, '-l', 'name=db')).toMatchObject(failing(0, 'stdout', /Not waited for: Release app/));
  expect((await stack.run('history')).stdout).toMatch(/^1 .* failed /m);

  expect((await stack.apply(helmfile({ app: { needs: ['db'] } }))).code).toBe(0);
  expect(await stack.run('plan', '-f', path, '--exit-code')).toMatchObject({ code: 0 });
  expect(await stack.run('test')).toMatchObject(failing(2, 'stderr', /tests are not recorded/));
  expect(await stack.apply(path, '--reuse-values')).toMatchObject(failing(2, 'stderr', /Leave out --reuse-values/));

  const withoutApp = helmfileOf(stack, templates)({});
  expect((await stack.apply(withoutApp, '-l', 'name=db', '--yes')).code).toBe(0);
  expect(await stack.names('ConfigMap')).toContain('app');
  expect((await stack.apply(helmfile({ app: { installed: false } }), '-l', 'name=app', '--yes')).code).toBe(0);
  expect((await stack.names('ConfigMap')).sort()).toEqual(['db', 'db-hook']);
  await stack.remove('ConfigMap', 'db');
  const rollback = await stack.run('rollback', '1', '--yes');
  expect(rollback.stdout + rollback.stderr).toMatch(/create +ConfigMap .*app/);
  expect(rollback.stdout + rollback.stderr).not.toContain('Rendered again');
});

test('a run that is killed after a late render leaks nothing, and deletes only what was planned', async () => {
  const stack = await LiveStack.create();
  const gate = 'annotations: {tideway.dev/ready-when: "has(self.data.open)"}';
  const helmfile = helmfileOf(stack, {
    base: ['{{- with .Values.makes }}', configMap('"{{ . }}"'), '{{- end }}', configMap('base')],
    app: [
      `{{- if not (${found('first')}) }}`,
      configMap('old'),
      '{{- end }}',
      `{{- if ${found('second')} }}`,
      configMap('late', '{a: b}', gate),
      '{{- end }}',
      configMap('app'),
    ],
  });
  const making = (makes?: string) => helmfile({ base: { values: [{ makes }] }, app: { needs: ['base'] } });
  expect((await stack.apply(making())).code).toBe(0);
  expect(await stack.apply(making('first'), '--yes')).toMatchObject(
    failing(0, 'stderr', /kept .*old: the plan did not/),
  );
  expect(await stack.apply(making('first'))).toMatchObject(failing(2, 'stderr', /deletes 1 object: ConfigMap .*old/));

  const run = stack.startApply(making('second'), '--yes');
  await stack.awaitObject('ConfigMap', 'late');
  run.child.kill('SIGKILL');
  await run.finished;
  await stack.remove('Lease', 'tideway.run.app');
  expect((await stack.run('delete', '--yes')).code).toBe(0);
  expect(await stack.names('ConfigMap')).toEqual([]);
});

test('a chart that fails is refused at once if nothing comes before it, and otherwise at its turn', async () => {
  const stack = await LiveStack.create();
  const helmfile = helmfileOf(stack, {
    base: [configMap('base')],
    app: [`{{- if not (${found('never')}) }}{{ fail "never is missing" }}{{ end }}`],
    last: [configMap('last')],
  });
  expect(await stack.apply(helmfile({}))).toMatchObject(failing(2, 'stderr', /helmfile.yaml:5: .*never is missing/));
  expect(await stack.writes()).toEqual([]);
  const path = helmfile({ app: { needs: ['base'] }, last: { needs: ['app'] } });
  expect(await stack.apply(path)).toMatchObject(failing(1, 'stdout', /never is missing/));
  expect(await stack.names('ConfigMap')).toEqual(['base']);
  expect((await stack.status()).releases.map(({ status }) => status)).toEqual(['Ready', 'Failed', 'Pending']);
});

test('--adopt takes over every release, with its passwords and without its hooks; the stack needs no name', async () => {
  const stack = await LiveStack.create();
  const secret =
    '{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "{{ randAlphaNum 20 }}"}}';
  const path = helmfileOf(stack, {
    db: [secret, hook('migrate', 'post-install,post-upgrade')],
    web: [configMap('web', '{revision: "{{ .Release.Revision }}"}')],
  })({ web: { needs: ['db'] } });
  const env = { KUBECONFIG: plane.kubeconfig };
  const helm = (...args: string[]) =>
    promisify(execFile)('helm', [...args, '-n', stack.namespace], { env: { ...process.env, ...env } });
  await Promise.all(['db', 'web'].map((name) => helm('install', name, join(path, '..', name))));
  const contents = async () => [
    (await stack.get('Secret', 'db')).data,
    (await stack.get('ConfigMap', 'web')).data,
    await stack.uidOf('ConfigMap', 'migrate'),
  ];
  const before = await contents();
  const run = (...args: string[]) => tideway([...args, '-f', path, '-n', stack.namespace], { env });
  expect(await run('apply')).toMatchObject(failing(2, 'stderr', /belongs to Helm release db; pass --adopt/));
  expect(await run('apply', '--adopt')).toMatchObject({ code: 0 });
  expect(await run('apply')).toMatchObject(failing(0, 'stdout', /Ready at revision 2: \d unchanged/));
  expect(await contents()).toEqual(before);
  expect((await helm('list', '--short')).stdout).toBe('');
  expect(await run('why')).toMatchObject({ code: 0 });
  expect(await run('history')).toMatchObject(failing(0, 'stdout', /^2 .* ready /m));
  expect(await run('delete', '--yes')).toMatchObject({ code: 0 });
  expect(await stack.names('Secret')).toEqual([]);
});

test('under --follow, a HelmRelease sees the kinds that its dependsOn brings', async () => {
  const stack = await LiveStack.create();
  const group = `${stack.namespace}.test`;
  const release = (name: string, dependsOn: object[]) => {
    const chart = { spec: { chart: name, sourceRef: { kind: 'GitRepository', name: 'flux-system' } } };
    return object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, { spec: { chart, dependsOn } });
  };
  const source = repository({
    'root.yaml': [release('base', []), release('app', [{ name: 'base' }])],
    ...charts({ base: [crd(group)], app: [configMap('app'), widgetIfServed(group)] }),
  });
  expect(await stack.apply(source, '--follow')).toMatchObject({ code: 0 });
  expect(await stack.names(`Widget.${group}`)).toEqual(['w']);
});
