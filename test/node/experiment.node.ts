import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, it } from 'vitest';
import { folderWith, startTideway, tideway } from '../cli.ts';
import { plane } from '../control-plane/live.ts';
import { LiveStack } from '../engine/live-stack.ts';
import { asYaml, deployment, job } from '../engine/objects.ts';
import { BUSYBOX } from './images.ts';

/** The database is a web server on the node's network, and the migration asks it to make the page `schema`. */
const DATABASE = 'http://127.0.0.1:18080';
const podOf = (script: string) => ({
  hostNetwork: true,
  // With 0, a pod leaves the API while its container still holds the port and serves the next trial.
  terminationGracePeriodSeconds: 1,
  containers: [{ name: 'main', image: BUSYBOX, command: ['sh', '-c', script] }],
});

function shopChart(): string {
  const database = `mkdir -p /www/cgi-bin && cd /www
    printf '#!/bin/sh\\ntouch /www/schema; echo; echo done' > cgi-bin/migrate && chmod +x cgi-bin/migrate
    exec httpd -f -p 127.0.0.1:18080`;
  const migrate = job('migrate', { 'helm.sh/hook': 'post-install' });
  Object.assign(migrate.spec.template.spec, podOf(`until wget -qO- ${DATABASE}/cgi-bin/migrate; do sleep 1; done`));
  const web = `wget -qO- ${DATABASE}/schema && exec httpd -f -p 127.0.0.1:18081`;
  return folderWith({
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'templates/all.yaml': asYaml([deployment('db', {}, podOf(database)), deployment('web', {}, podOf(web)), migrate]),
  });
}

it('learns that a crashing web server needs its migration, which a post-install hook runs too late', async () => {
  const [stack, chart] = [await LiveStack.create(), shopChart()];
  const context = (load(readFileSync(plane.kubeconfig, 'utf8')) as any)['current-context'];
  expect((await tideway(['check', chart])).code).toBe(0);

  const flags = ['--kubeconfig', plane.kubeconfig, '--disposable', context, '-n', stack.namespace];
  const running = startTideway(['learn', '-f', chart, ...flags]);
  // The experiment takes minutes.
  running.child.stderr.pipe(process.stderr);
  const learned = await running.finished;
  expect(learned).toMatchObject({ code: 0 });
  const names = (load(learned.stdout) as any).rules.map(({ name }) => name);
  expect(names).toEqual(
    expect.arrayContaining(['deployment-web-needs-job-migrate', 'job-migrate-needs-deployment-db']),
  );
  for (const kind of ['Deployment', 'Job', 'Pod', 'Secret']) expect(await stack.names(kind)).toEqual([]);

  const rules = join(folderWith({ 'learned.yaml': learned.stdout }), 'learned.yaml');
  expect(await tideway(['check', chart, '--rules', rules])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/deadlock[^]*Deployment web is not ready until Job migrate[^]*learned/),
  });
}, 1_200_000);
