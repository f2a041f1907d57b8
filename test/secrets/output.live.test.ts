import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { cluster, freshName, plane } from '../control-plane/live.ts';
import { installShard } from '../controllers/compositions/test-namespace.ts';
import { LiveStack, pathOf } from '../engine/live-stack.ts';
import { configMap, definition, deployment, object, wave } from '../engine/objects.ts';

const THEIRS = 'marker-of-another-team';
const secret = (name: string, stringData: object) => object('v1', 'Secret', name, {}, { stringData });
const OURS = secret('ours', { url: 'postgres://app:markerpw@db.example.com/shop', a: 'ready', b: 'wave' });
const containers = [{ name: 'app', image: 'app:1', envFrom: [{ secretRef: { name: 'theirs' } }] }];
const POD = object('v1', 'Pod', 'task', wave(1), { spec: { restartPolicy: 'Never', containers } });

/** As a kubelet would, for a container whose message quotes a value across the place where a diagnosis cuts it. */
async function failPod(stack: LiveStack): Promise<void> {
  await stack.awaitObject('Pod', 'task');
  const message = `login markerpw is not ready ${'.'.repeat(520)} ${THEIRS} ${'.'.repeat(99)}`;
  const state = { terminated: { exitCode: 1, reason: 'Error', message } };
  const containerStatuses = [{ name: 'app', image: 'app:1', imageID: '', ready: false, restartCount: 0, state }];
  const status = { phase: 'Failed', containerStatuses };
  await cluster.patch((await stack.address('Pod', 'task'))!, { status }, { subresource: 'status', manager: 'kubelet' });
}

function why(stack: LiveStack, target: string) {
  return tideway(['why', target, '-n', stack.namespace], { env: { KUBECONFIG: plane.kubeconfig } });
}

describe.concurrent('output', () => {
  test("masks a pod's message in every command, and leaves Tideway's own words", async () => {
    const stack = await LiveStack.create();
    await stack.create(secret('theirs', { password: THEIRS }));
    const page = join(folderWith({}), 'report.html');
    const web = deployment('web', { ...wave(2), 'tideway.dev/ready-needs': 'Pod/task' });
    const run = stack.startApply([OURS, POD, web], '--report', page);
    await failPod(stack);
    const applied = await run.finished;
    const others = await Promise.all([
      why(stack, 'pod/task'),
      stack.run('status'),
      ...['status', 'why', 'history'].map((command) => stack.run(command, '--format', 'json')),
    ]);
    const html = readFileSync(page, 'utf8');
    for (const text of [html, ...[applied, ...others].map(({ stdout, stderr }) => stdout + stderr)]) {
      expect(text).toContain('login *** is not *** ...');
      expect(text).not.toContain('marker');
      expect(text.replaceAll('login *** is not ***', '').replaceAll('. *** .', '')).not.toMatch(/[a-z] \*\*\* \w/);
    }
    expect(html).toMatch(/wave \d/);
    expect(html).toContain('Pod task is ready');
  });

  test("masks an operator's message and the server's, and keeps a reason of Tideway's own", async () => {
    const stack = await LiveStack.create();
    const group = `${freshName()}.example.com`;
    const widget = (name: string) => object(`${group}/v1`, 'Widget', name);
    const source = [OURS, definition(group, 'Widget', {}, true), widget('loud'), widget('silent')];
    const run = stack.startApply(source);
    await stack.awaitObject(`Widget.${group}`, 'loud');
    await stack.awaitObject(`Widget.${group}`, 'silent');
    const status = { conditions: [{ type: 'Stalled', status: 'True', message: 'bad login wave:markerpw' }] };
    await cluster.patch((await stack.address(`Widget.${group}`, 'loud'))!, { status }, { subresource: 'status' });
    const applied = await run.finished;
    const labelled = configMap('c');
    labelled.metadata.labels = { a: 'markerpw!' };
    const [explained, rejected] = await Promise.all([
      why(stack, `widget.${group}/loud`),
      stack.apply([...source, labelled]),
    ]);
    for (const { stdout } of [applied, explained]) expect(stdout).toContain('Stalled=True: bad login ***:***');
    expect(rejected.stdout).toContain('Invalid value: "***!"');
    expect(JSON.stringify([applied, explained, rejected])).not.toContain('marker');
  });

  test("masks a looked-up value before Helm's error is cut", async () => {
    const stack = await LiveStack.create();
    await stack.create(secret('theirs', { password: THEIRS }));
    const value = '(lookup "v1" "Secret" .Release.Namespace "theirs").data.password | b64dec';
    const chart = pathOf({
      'Chart.yaml': '{apiVersion: v2, name: c, version: 1.0.0}',
      'templates/a.yaml': `{{ fail (print (repeat 345 "-") (${value})) }}`,
    });
    const { stderr } = await stack.run('plan', '-f', chart);
    expect(stderr).toMatch(/helm failed: .*-\*\*\*/);
    expect(stderr).not.toContain('marker');
  });

  test("leaves the command in a chart's notes, and masks the password there and in a plan", async () => {
    const stack = await LiveStack.create();
    const command = "kubectl get secret login -o jsonpath='{.data.admin-password}' && login --user admin";
    const chart = pathOf({
      'Chart.yaml': '{apiVersion: v2, name: c, version: 1.0.0}',
      'templates/NOTES.txt': `${command}\nPassword: {{ .Values.p }}`,
      'templates/login.yaml': JSON.stringify(
        secret('login', { 'admin-user': 'admin', 'admin-password': '{{ .Values.p }}' }),
      ),
      'templates/c.yaml': JSON.stringify(
        configMap('c', {}, { url: 'db://{{ urlquery .Values.p }}', auth: '{{ b64enc (print `u:` .Values.p) }}' }),
      ),
    });
    const set = ['--set', 'p=marker p@ss(1)'];
    const plan = await stack.run('plan', '-f', chart, ...set);
    expect(plan.stdout).toMatch(/auth: dT\*\*\*\n\+ +url: db:\/\/\*\*\*\n/);
    const { stdout } = await stack.apply(chart, ...set);
    expect(stdout).toContain(command);
    expect(stdout).toContain('Password: ***');
  });
});

test("the controller masks a pod's message in its status, its Events and its log", async () => {
  const shard = await installShard();
  const controller = shard.start();
  onTestFinished(async () => void (await controller.stop()));
  const stage = await shard.stage();
  await stage.put(secret('theirs', { password: THEIRS }));
  await stage.compose('c', { resources: [OURS, POD] });
  await failPod(new LiveStack(stage.namespace));
  await stage.until('it has failed', async () => /login/.test((await stage.status('c'))?.simplified?.error ?? ''));
  const said = JSON.stringify([await stage.status('c'), await stage.list('Event'), controller.logs()]);
  expect(said).toContain('login *** is not *** ...');
  expect(said).not.toContain('marker');
});
