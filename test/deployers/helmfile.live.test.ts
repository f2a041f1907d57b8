// Real helmfile must send exactly the requests that the model reaches, in an order that the model allows.
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { dump } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { conventionalPlural } from '../../src/kube/built-in-types.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { faultsOf } from '../check/sketches.ts';
import { runPods } from '../control-plane/kubelet.ts';
import { auditedWrites, cluster, freshNamespace, plane } from '../control-plane/live.ts';
import { findProgram } from '../control-plane/programs.ts';
import { LiveStack } from '../engine/live-stack.ts';
import { configMap, definition, deployment, object } from '../engine/objects.ts';
import { loadWhole, repository } from '../load/repository.ts';
import { chartsOf } from './helmfiles.ts';
import { happeningsIn } from './model.ts';

class Trial extends LiveStack {
  /** Returns what `check` finds, and whether helmfile succeeds. */
  async run(folder: string, command: 'sync' | 'destroy') {
    const phase = command === 'sync' ? 'install' : 'teardown';
    const { root, settings } = await loadWhole(folder, { paths: ['helmfile.yaml'], lenient: true });
    const result = checkTree(root, { rules: shippedRules(), settings, phases: [phase] });
    const isReal = ({ kind }) => kind !== 'Release';
    const happenings = happeningsIn(result.graphs.get(phase)!)
      .filter(isReal)
      .map((one) => ({ ...one, after: one.after.filter(isReal) }));

    const { length: earlier } = await this.#seen();
    const env = { PATH: process.env.PATH, HOME: folder, KUBECONFIG: plane.kubeconfig };
    const options = { cwd: folder, env: { ...env, HELMFILE_UPGRADE_NOTICE_DISABLED: 'true' }, timeout: 100_000 };
    const error = await new Promise((done) => execFile(findProgram('helmfile'), [command], options, done));
    const seen = (await this.#seen()).slice(earlier);

    const labelOf = ({ step, kind, name }) => `${step} ${conventionalPlural(kind)}/${name}`;
    const isRequest = (label: string) => /^(applied|deleting) /.test(label);
    const sent = seen.map(({ label }) => label).filter(isRequest);
    expect(sent.sort(), String(error)).toEqual(happenings.map(labelOf).filter(isRequest).sort());
    const timeOf = (happening) => seen.find(({ label }) => label === labelOf(happening))?.received;
    for (const happening of happenings.filter((one) => isRequest(labelOf(one)))) {
      const observable = happening.after.filter((first) => isRequest(labelOf(first)) || first.kind === 'Deployment');
      const tooLate = observable.filter((first) => !(timeOf(first)! < timeOf(happening)!));
      expect(tooLate.map(labelOf), `what must precede ${labelOf(happening)}`).toEqual([]);
    }
    const before = (name: string) =>
      happenings
        .find((one) => one.name === name)!
        .after.map(labelOf)
        .sort();
    return { faults: faultsOf(result), succeeds: error === null, before };
  }

  /** Helm's requests without its own records, and the moments at which a Deployment's pod was made ready. */
  async #seen() {
    await this.writes();
    return auditedWrites().flatMap(
      ({ userAgent, status, dryRun, namespace, name, verb, resource, subresource, received }) => {
        if (status >= 300 || dryRun || !(namespace === this.namespace || name.includes(this.namespace))) return [];
        if (resource === 'pods' && subresource === 'status')
          return { label: `ready deployments/${name.split('-')[0]}`, received };
        if (!/^helm/i.test(userAgent) || name.startsWith('sh.helm.')) return [];
        return { label: `${verb === 'delete' ? 'deleting' : 'applied'} ${resource}/${name}`, received };
      },
    );
  }
}

describe.concurrent('the model of helmfile, against helmfile 1', () => {
  test('nested files in turn, groups at once, wait and atomic, and destroy in reverse', async ({ expect }) => {
    const namespace = await freshNamespace('helmfile');
    const trial = new Trial(namespace);
    const release = (name: string, more = {}) => ({
      name,
      namespace,
      chart: `./${name}`,
      createNamespace: false,
      ...more,
    });
    const folder = repository({
      ...chartsOf({
        base: [configMap('base')],
        db: [deployment('db')],
        cache: [deployment('cache')],
        lazy: [deployment('lazy')],
        app: [configMap('app')],
      }),
      'first.yaml': dump({ releases: [release('base')] }),
      'helmfile.yaml': dump({
        helmfiles: ['first.yaml'],
        helmDefaults: { wait: true },
        releases: [
          release('app', { needs: ['lazy'] }),
          release('db'),
          release('cache', { wait: false, atomic: true }),
          release('lazy', { wait: false }),
        ],
      }),
    });
    // No pod starts until the whole group is there, so helmfile must run it at once. That of `lazy` never does.
    const started = new Set<string>();
    const kubelet = await runPods(cluster, namespace, (pod) =>
      started.has(pod.metadata.labels.app) ? 'ready' : 'pending',
    );
    const starting = (async () => {
      await expect.poll(() => trial.names('Deployment')).toHaveLength(3);
      for (const name of ['db', 'cache']) {
        await sleep(1500);
        started.add(name);
        kubelet.review();
      }
    })();
    try {
      const [sync] = await Promise.all([trial.run(folder, 'sync'), starting]);
      expect(sync).toMatchObject({ faults: [], succeeds: true });
      expect(sync.before('app')).toEqual([
        'applied configmaps/base',
        ...['cache', 'db', 'lazy'].map((name) => `applied deployments/${name}`),
        'ready deployments/cache',
        'ready deployments/db',
      ]);
      const destroy = await trial.run(folder, 'destroy');
      expect(destroy).toMatchObject({ faults: [], succeeds: true });
      expect(destroy.before('db')).toEqual(['deleting configmaps/app']);
      expect(destroy.before('base')).toHaveLength(4);
    } finally {
      kubelet.stop();
    }
  });

  test('a release that comes before its CRD fails, and is not tried again', async () => {
    const namespace = await freshNamespace('helmfile');
    const apiGroup = `${namespace}.example.com`;
    const release = (name: string, needs: string[]) => ({
      name,
      namespace,
      chart: `./${name}`,
      createNamespace: false,
      needs,
    });
    const charts = chartsOf({
      crds: [definition(apiGroup, 'Widget')],
      app: [object(`${apiGroup}/v1`, 'Widget', 'one')],
    });
    const sync = (...releases: object[]) =>
      new Trial(namespace).run(repository({ ...charts, 'helmfile.yaml': dump({ releases }) }), 'sync');
    expect(await sync(release('crds', ['app']), release('app', []))).toMatchObject({
      faults: [expect.stringContaining('deadlock')],
      succeeds: false,
    });
    expect(await sync(release('crds', []), release('app', ['crds']))).toMatchObject({ faults: [], succeeds: true });
  });
});
