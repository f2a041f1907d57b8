// Runs the commands that the manual shows, page by page, on a control plane of their own.
import { execFile, spawn } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/cluster/kube/connect.ts';
import { folderWith, PROGRAM } from '../cli.ts';
import { startControlPlane } from '../control-plane/control-plane.ts';
import { runPods } from '../control-plane/kubelet.ts';
import { asYaml, configMap } from '../engine/objects.ts';
import { runSuiteOperator } from '../engine/suite-operator.ts';

const PAGES = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/** What cannot run here. The tests in test/load and test/ship run the like of those that are Tideway's. */
const NEEDS_THE_WORLD = [
  /^(docker|npm|npx|kind|export) /,
  /--disposable kind-/,
  /(oci|https):\/\/\w+\.example\.com/,
  /eno\.azure\.io/,
  /^kubectl get helmreleases/,
  /^tideway ui/,
];

/** Commands that show a deadlock, and so exit 1. */
const DEADLOCKED = /wave-140|check examples\/hello/;

const composition = {
  apiVersion: 'tideway.dev/v1alpha1',
  kind: 'Composition',
  metadata: { name: 'shop', namespace: 'shop' },
  spec: { resources: [configMap('inline')] },
};
const widgetCrd = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};
const widget = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'one' }, status: { phase: 'Sunny' } };
/** What a reader is taken to have done before a command, by its start. */
const GIVEN: Record<string, string> = {
  'tideway plan shop -f ./chart': 'helm install shop chart',
  'tideway check --against':
    'git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t && git update-ref refs/remotes/origin/main HEAD',
  'kubectl create rolebinding deployer': 'kubectl create namespace shop',
  'kubectl get widgets':
    'kubectl apply -f widget-crd.yaml && kubectl wait --for condition=Established -f widget-crd.yaml && kubectl apply -f widget.yaml',
  'kubectl wait -n shop': `echo '${JSON.stringify(composition)}' | kubectl apply -f -`,
};

const chart = (folder: string) => ({
  [`${folder}/Chart.yaml`]: 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  [`${folder}/templates/app.yaml`]: asYaml([configMap('from-chart')]),
});
const cliques = [
  {
    name: 'leader',
    spec: { roleName: 'leader', replicas: 1, podSpec: { containers: [{ name: 'main', image: 'model:1' }] } },
  },
];
const FILES = {
  ...chart('chart'),
  ...chart('charts/shop'),
  'prod.yaml': 'replicas: 2\n',
  'widget-crd.yaml': asYaml([widgetCrd]),
  'widget.yaml': asYaml([widget]),
  'my-rules.yaml': `rules: [{name: sunny, match: {kind: Widget}, readyWhen: "self.status.phase == 'Sunny'"}]\n`,
  'manifests/app.yaml': asYaml([configMap('settings')]),
  'shop/app.yaml': asYaml([configMap('other')]),
  'grove/set.yaml': asYaml([
    {
      apiVersion: 'grove.io/v1alpha1',
      kind: 'PodCliqueSet',
      metadata: { name: 'set' },
      spec: { template: { cliques } },
    },
  ]),
};

const plane = await startControlPlane();
const tools = folderWith({
  tideway: `#!/bin/sh\nexec "${process.execPath}" "${PROGRAM}" "$@"\n`,
  dot: '#!/bin/sh\ngrep digraph\n',
});
for (const name of readdirSync(tools)) chmodSync(join(tools, name), 0o755);
const PATH = [tools, process.env.PATH].join(delimiter);

function shell(command: string, cwd: string, KUBECONFIG: string) {
  const env = { PATH, KUBECONFIG, HOME: folderWith({}), NO_COLOR: '1' };
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) =>
    execFile('bash', ['-o', 'pipefail', '-c', command], { cwd, env }, (error, stdout, stderr) =>
      resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
    ),
  );
}

await shell(
  'tideway manifests --crds | kubectl apply --server-side -f - && kubectl wait --for condition=Established crd --all',
  '.',
  plane.kubeconfig,
);
const controller = spawn(process.execPath, [PROGRAM, 'controller', '--kubeconfig', plane.kubeconfig], {
  stdio: 'ignore',
});
afterAll(async () => {
  controller.kill('SIGKILL');
  await plane.stop();
});

/** A `console` block shows its output too, with `...` for what it leaves out. */
function commandsOf(page: string): { command: string; output?: string }[] {
  return [...readFileSync(page, 'utf8').matchAll(/^```(sh|console)\n([^]*?)^```/gm)].flatMap(([, language, text]) => {
    const [first, ...rest] = text.trimEnd().split('\n');
    if (language === 'console') return { command: first.replace('$ ', ''), output: rest.join('\n') };
    return text
      .trim()
      .split(/(?<![|\\])\n/)
      .map((command) => ({ command }));
  });
}

const withoutElapsedTime = (text: string) => text.replace(/, in [\dms. ]+\.$/gm, '');

const runnableIn = (page: string) =>
  commandsOf(page).filter(({ command }) => !NEEDS_THE_WORLD.some((pattern) => pattern.test(command)));

describe.concurrent('the manual', () => {
  test.for(PAGES.filter((page) => runnableIn(page).length > 0))('%s', async (page, { expect, onTestFinished }) => {
    const shown = runnableIn(page);
    const cwd = folderWith(FILES);
    if (shown.some(({ command }) => command.includes('examples/')))
      cpSync('examples', join(cwd, 'examples'), { recursive: true });
    const namespace = page.replace(/\W/g, '-').toLowerCase();
    const kubeconfig = join(folderWith({}), 'config');
    writeFileSync(
      kubeconfig,
      readFileSync(plane.kubeconfig, 'utf8').replace('"user":"test"', `$&,"namespace":"${namespace}"`),
    );
    expect(await shell(`kubectl create namespace ${namespace}`, cwd, kubeconfig)).toMatchObject({ code: 0 });
    if (page.includes('wave-conflict')) onTestFinished(await runSuite());
    if (page.includes('tutorial')) onTestFinished(await runKubelet('hello'));

    for (const { command, output } of shown) {
      const given = Object.entries(GIVEN).find(([start]) => command.startsWith(start))?.[1];
      if (given) expect(await shell(given, cwd, kubeconfig), given).toMatchObject({ code: 0 });
      const { code, stdout, stderr } = await shell(command, cwd, kubeconfig);
      expect(code, `${command}\n${stdout}${stderr}`).toBe(DEADLOCKED.test(command) ? 1 : 0);
      for (const part of output?.split(/^\.\.\.$/m) ?? [])
        expect(withoutElapsedTime(stdout)).toContain(withoutElapsedTime(part.trim()));
    }
  });
});

/** The anchors that GitHub gives the headings of a page. */
const anchorsOf = (page: string) =>
  [...readFileSync(page, 'utf8').matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link in the manual leads to a file, and to a heading if it names one', () => {
  const broken = PAGES.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, target, anchor]) => {
        const path = target ? join(dirname(page), target) : page;
        return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

async function runKubelet(namespace: string): Promise<() => void> {
  const { cluster } = await connect(plane);
  const { stop } = await runPods(cluster, namespace);
  return () => {
    stop();
    cluster.close();
  };
}

async function runSuite(): Promise<() => void> {
  const { cluster } = await connect(plane);
  const stoppers = [
    runSuiteOperator(cluster, 'suite.example.com', 'suite'),
    (await runPods(cluster, 'suite')).stop,
    () => cluster.close(),
  ];
  return () => stoppers.forEach((stop) => stop());
}
