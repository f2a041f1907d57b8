// Small repositories on disk, and short ways to write and to read back what is in them.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect } from 'vitest';
import type { LoadOptions } from '../../src/load/config/load-options.ts';
import { loadInput, loadInputs } from '../../src/load/input.ts';
import { allStacks } from '../../src/model/stack.ts';
import { git } from '../git.ts';

export const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'tideway-load-')));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));
process.env.TIDEWAY_CACHE = join(scratch, 'cache');

export const URL = 'https://git.example.com/platform.git';

/** A value that is not text is written as JSON documents, one for each item of a list. */
export function write(folder: string, files: Record<string, unknown>): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const isRaw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(
      join(folder, name),
      isRaw
        ? content
        : [content]
            .flat()
            .map((item) => JSON.stringify(item))
            .join('\n---\n'),
    );
  }
  return folder;
}

export function repository(files: Record<string, unknown>): string {
  return write(mkdtempSync(join(scratch, 'repo-')), files);
}

export function checkout(files: Record<string, unknown>): string {
  const folder = repository(files);
  git(folder, 'init', '--initial-branch=main');
  git(folder, 'remote', 'add', 'origin', URL);
  git(folder, 'add', '.');
  git(folder, 'commit', '--message=First');
  return folder;
}

export function optionsFor(folder: string, more: Partial<LoadOptions> = {}): LoadOptions {
  const { paths = ['.'] } = more;
  return { namespace: 'default', follow: true, ...more, paths: paths.map((path) => join(folder, path)) };
}

export async function load(folder: string, more?: Partial<LoadOptions>) {
  const input = await loadInput(optionsFor(folder, more));
  const objects = allStacks([input.root]).flatMap((stack) => stack.objects);
  const find = (name: string) => objects.find((object) => object.name === name)!;
  const { problems, unread } = input.messages;
  return {
    ...input,
    objects,
    find,
    problems: problems.map(({ message }) => message),
    unread,
    tree: treeOf(input.root),
  };
}

/** Loads what must have no fault and nothing unread. */
export async function loadWhole(folder: string, more?: Partial<LoadOptions>) {
  const loaded = await load(folder, more);
  expect([...loaded.problems, ...loaded.unread.map(({ message }) => message)]).toEqual([]);
  return loaded;
}

/** The tree of each entry point, by its path in the folder. */
export async function entryPoints(folder: string, more?: Partial<LoadOptions>) {
  const inputs = await loadInputs(optionsFor(folder, { lenient: true, ...more }));
  expect(inputs.flatMap(({ messages: remarks }) => remarks.problems)).toEqual([]);
  return Object.fromEntries(inputs.map(({ label, root }) => [label.slice(folder.length + 1) || '.', treeOf(root)]));
}

/** `a b(c d)`: the names in a stack, and in brackets those in each child. */
export function treeOf(stack): string {
  return stack.objects
    .map((object) => {
      const child = stack.children.find(({ owner }) => owner === object);
      return child ? `${object.name}(${treeOf(child)})` : object.name;
    })
    .join(' ');
}

export function object(apiVersion: string, kind: string, metadata: string | object, rest: object = {}) {
  return { apiVersion, kind, metadata: typeof metadata === 'string' ? { name: metadata } : metadata, ...rest };
}

export const configMap = (metadata: string | object, data?: object) => object('v1', 'ConfigMap', metadata, { data });

export function application(name: string, source: object | object[], spec: object = {}) {
  const complete = (one: object) => ({ repoURL: URL, ...one });
  return object(
    'argoproj.io/v1alpha1',
    'Application',
    { name, namespace: 'argocd' },
    {
      spec: {
        project: 'default',
        destination: { server: 'https://kubernetes.default.svc', namespace: 'shop' },
        ...(Array.isArray(source) ? { sources: source.map(complete) } : { source: complete(source) }),
        ...spec,
      },
    },
  );
}

export function fluxKustomization(name: string, path: string, spec: object = {}) {
  return object(
    'kustomize.toolkit.fluxcd.io/v1',
    'Kustomization',
    { name, namespace: 'flux-system' },
    {
      spec: { path, prune: true, sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...spec },
    },
  );
}

/** A chart whose one ConfigMap, named after the release, holds its values. */
export function echoChart(at: string, values: object = {}, chart: object = {}) {
  return {
    [`${at}/Chart.yaml`]: { apiVersion: 'v2', name: 'echo', version: '1.0.0', ...chart },
    [`${at}/values.yaml`]: values,
    [`${at}/templates/echo.yaml`]: `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
`,
  };
}

export const valuesIn = (echo) => JSON.parse(echo.body.data.values);
