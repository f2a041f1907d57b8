// Writes a chart, reads it as `check` does, and runs real Helm on it.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { loadInput } from '../../src/load/input.ts';
import { throwIfAny } from '../../src/model/problem.ts';
import { findProgram } from '../control-plane/programs.ts';
import { asYaml } from '../engine/objects.ts';

const HELM = findProgram('helm');

export interface Chart {
  readonly templates: unknown[];
  readonly crds?: unknown[];
}

export async function loadChart(folder: string, namespace: string, { templates, crds }: Chart) {
  const path = mkdtempSync(join(folder, 'chart-'));
  const files = {
    'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
    'templates/all.yaml': asYaml(templates),
    ...(crds?.length && { 'crds/all.yaml': asYaml(crds) }),
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), text);
  }
  const input = await loadInput({ paths: [path], root: path, confined: true, namespace, as: 'helm', follow: false });
  throwIfAny(input.messages.problems);
  return { path, input };
}

export function startHelm(args: string[], home: string, kubeconfig: string) {
  const child = spawn(HELM, args, { env: { HOME: home, KUBECONFIG: kubeconfig } });
  const run = {
    code: undefined as number | null | undefined,
    output: '',
    ended: Promise.resolve<unknown>(undefined),
    kill: () => child.kill('SIGKILL'),
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (run.output += text));
  run.ended = new Promise((resolve) => child.on('close', (code) => resolve((run.code = code))));
  return run;
}
