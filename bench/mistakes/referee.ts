// Decides whether an edit is a real mistake. It uses Helm, Kustomize and a small model of order, and nothing of Tideway.
import { basename, dirname, join } from 'node:path';
import { loadAll } from 'js-yaml';
import type { WorkingCopy } from './working-copy.ts';

/** A parsed manifest, of any shape. */
export type Loose = any;

export type Deployer = 'argocd' | 'flux' | 'helm' | 'kubectl';

export function documentsIn(text: string): Loose[] {
  try {
    return loadAll(text, { json: true }).filter((document) => typeof document === 'object' && document !== null);
  } catch {
    return [];
  }
}

/** The files and folders that a kustomization names, as they are written. */
export function entriesOf(kustomization: Loose): string[] {
  const { resources, bases, components, patches, patchesStrategicMerge } = kustomization ?? {};
  return [resources, bases, components, patches, patchesStrategicMerge]
    .flatMap((list) => list ?? [])
    .map((entry) => entry?.path ?? entry)
    .filter((entry) => typeof entry === 'string' && !entry.includes('\n'));
}

/** Builds the chart or the overlay that a file belongs to. It returns nothing if the build fails. */
type Build = () => Loose[] | undefined;

/** Finds a build that works offline and uses the file. A chart is tried with its defaults, then with its values files. */
export function buildOf(file: string, copy: WorkingCopy): Build | undefined {
  const folders = file.split('/').map((_, index, steps) => join(...steps.slice(0, index), '.'));
  const chart = folders.findLast((folder) => copy.has(join(folder, 'Chart.yaml')));
  if (chart) {
    const source = `/${file.slice(chart.length + 1)}\n`;
    const files = copy.git('ls-files', `:(glob)${chart}/ci/*.yaml`, `:(glob)${chart}/values-*.yaml`).slice(0, 2);
    const args = [[], ...files.map((values) => ['--values', values])]
      // A schema may refer to a document that Helm would download.
      .map((values) => ['template', basename(chart), chart, '--skip-schema-validation', ...values])
      .find((each) => copy.run('helm', ...each)?.includes(source));
    return args && (() => parsed(copy.run('helm', ...args)));
  }
  const overlay = folders.findLast((folder) => copy.has(join(folder, 'kustomization.yaml')));
  if (!overlay || !isLocal(overlay, copy)) return undefined;
  const [kustomization] = documentsIn(copy.read(join(overlay, 'kustomization.yaml')));
  const isUsed = ['kustomization.yaml', ...entriesOf(kustomization)].some((entry) => join(overlay, entry) === file);
  const build = () => parsed(copy.run('kubectl', 'kustomize', '--load-restrictor=LoadRestrictionsNone', overlay));
  return isUsed && build() ? build : undefined;
}

function parsed(output: string | undefined): Loose[] | undefined {
  return output === undefined ? undefined : documentsIn(output);
}

/** Whether Kustomize can build an overlay without downloading anything. */
function isLocal(path: string, copy: WorkingCopy): boolean {
  const file = join(path, 'kustomization.yaml');
  if (!copy.has(file)) return copy.has(path);
  const text = copy.read(file).replace(/(^|\s)#.*/g, '');
  if (/^helmCharts:|(^\s*(-|path:|- path:)\s+|[=[,]\s*)["']?(\w+:\/\/|git@|github\.com)/m.test(text)) return false;
  return entriesOf(documentsIn(text)[0]).every((entry) => isLocal(join(dirname(file), entry), copy));
}

const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet', 'Job'];

/** The objects without which the pods of a workload cannot start, each as `Kind name`. */
function needsOf(object: Loose): string[] {
  const pod = WORKLOADS.includes(object.kind) && object.spec?.replicas !== 0 ? object.spec?.template?.spec : undefined;
  if (!pod) return [];
  const containers = [...(pod.initContainers ?? []), ...(pod.containers ?? [])];
  const holders = [
    ...(pod.volumes ?? []).flatMap((volume: Loose) => [volume, ...(volume.projected?.sources ?? [])]),
    ...containers.flatMap(({ env, envFrom }) => [
      ...(envFrom ?? []),
      ...(env ?? []).map((one: Loose) => one.valueFrom),
    ]),
  ];
  const named = (kind: string, fields: string[]): string[] =>
    holders
      .flatMap((holder) => fields.map((field) => holder?.[field]))
      .filter((reference) => reference && !reference.optional)
      .map(({ name, secretName, claimName }) => `${kind} ${name ?? secretName ?? claimName}`);
  return [
    ...named('ConfigMap', ['configMap', 'configMapRef', 'configMapKeyRef']),
    ...named('Secret', ['secret', 'secretRef', 'secretKeyRef']),
    ...named('PersistentVolumeClaim', ['persistentVolumeClaim']),
    ...(pod.serviceAccountName ? [`ServiceAccount ${pod.serviceAccountName}`] : []),
  ];
}

export function nameOf({ kind, metadata }: Loose): string {
  return `${kind} ${metadata?.name}`;
}

/** The Secret of one of these is made by an operator, once the object is applied. */
export const SECRET_MAKERS = ['ExternalSecret', 'VaultSecret', 'SealedSecret', 'Certificate'];

function productOf(object: Loose): string {
  if (!SECRET_MAKERS.includes(object.kind)) return nameOf(object);
  return `Secret ${object.spec?.target?.name ?? object.spec?.secretName ?? object.metadata.name}`;
}

/** When an object is applied in an install, as a number. A hook of another event has none. */
function turnOf({ metadata }: Loose, deployer: Deployer): number | undefined {
  const annotations = metadata?.annotations ?? {};
  const [argoHook, helmHook] = [annotations['argocd.argoproj.io/hook'], annotations['helm.sh/hook']];
  const weight = helmHook && annotations['helm.sh/hook-weight'];
  const stageIn = (hook: string, stages: RegExp[]): number => stages.findIndex((stage) => stage.test(hook));
  if (deployer === 'flux' || deployer === 'kubectl') return 0;
  const [stage, wave] =
    deployer === 'argocd'
      ? [
          stageIn(argoHook ?? helmHook ?? 'Sync', [
            /PreSync|pre-(install|upgrade)/,
            /\bSync\b/,
            /PostSync|post-(install|upgrade)/,
          ]),
          annotations['argocd.argoproj.io/sync-wave'] ?? weight,
        ]
      : [stageIn(helmHook ?? 'main', [/pre-install/, /main/, /post-install/]), weight];
  return stage < 0 ? undefined : stage * 1e6 + Number(wave ?? 0);
}

/** The needs that are met in time, each as `workload needs object`, and those that are not. */
function needsIn(objects: readonly Loose[], deployer: Deployer): Map<string, boolean> {
  const made = new Map(objects.map((object) => [productOf(object), turnOf(object, deployer)]));
  return new Map(
    objects.flatMap((object) => {
      const turn = turnOf(object, deployer);
      if (turn === undefined) return [];
      return needsOf(object).map((need) => [`${nameOf(object)} needs ${need}`, (made.get(need) ?? Infinity) <= turn]);
    }),
  );
}

/** Says what an edit broke: the build, or a need that was met in time. It returns nothing for a harmless edit. */
export function harmOf(before: readonly Loose[], after: readonly Loose[] | undefined, deployer: Deployer) {
  if (!after) return 'the build fails';
  const [old, now] = [needsIn(before, deployer), needsIn(after, deployer)];
  const [broken] = [...now].find(([need, isMet]) => !isMet && old.get(need)) ?? [];
  return broken && `${broken}, which now comes later or never`;
}
