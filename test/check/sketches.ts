// Small inputs for `check`, an object to a line. The form of a line is that of test/rules/example.ts.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { checkTree, type CheckTreeOptions } from '../../src/check/check.ts';
import type { Finding } from '../../src/check/findings/finding.ts';
import { isFault } from '../../src/check/phases/symptoms.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { loadInput } from '../../src/load/input.ts';
import { throwIfAny } from '../../src/model/problem.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import { manifestOf } from '../rules/example.ts';

type Lines = readonly (string | false | Lines)[];
/** The objects of one file, or of several. A file given as a string is written as it is. */
export type Sketches = Lines | Readonly<Record<string, Lines | string>>;

export function filesOf(sketches: Sketches): Record<string, string> {
  const files: Record<string, Lines | string> = Array.isArray(sketches)
    ? { 'all.yaml': sketches }
    : { ...(sketches as object) };
  const flat = (lines: Lines): string[] =>
    lines.flatMap((line) => (typeof line === 'object' ? flat(line) : line || []));
  const text = (lines: Lines | string) =>
    typeof lines === 'string' ? lines : `${flat(lines).map(manifestOf).join('\n---\n')}\n`;
  return Object.fromEntries(Object.entries(files).map(([name, lines]) => [name, text(lines)]));
}

export async function loadFolder(folder: string, as?: DeployerName) {
  const input = await loadInput({ paths: [folder], namespace: 'app', as, follow: true });
  throwIfAny(input.messages.problems);
  return { root: input.root, options: { rules: [...shippedRules(), ...input.config.rules], settings: input.settings } };
}

export async function load(sketches: Sketches, as?: DeployerName) {
  const folder = mkdtempSync(join(tmpdir(), 'tideway-check-'));
  try {
    for (const [name, text] of Object.entries(filesOf(sketches))) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    return await loadFolder(folder, as);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function checked(sketches: Sketches, as?: DeployerName, more: Partial<CheckTreeOptions> = {}) {
  const { root, options } = await load(sketches, as);
  return checkTree(root, { ...options, ...more });
}

export const labelOf = ({ kind, name }: { kind: string; name: string }) => `${kind}/${name}`;

/** `install deadlock wait-cycle: Job/migrate` */
export const briefOf = ({ phase, kind, code, needers }: Finding) =>
  `${phase} ${kind} ${code}: ${needers.map(labelOf).join(' ')}`;

export const faultsOf = ({ findings }: { findings: readonly Finding[] }) => findings.filter(isFault).map(briefOf);

/** Annotations, and any further metadata. */
export function annotated(annotations: Record<string, string | number | false> = {}, more = ''): string {
  const entries = Object.entries(annotations).flatMap(([key, value]) => (value === false ? [] : `${key}: "${value}"`));
  return `metadata: {annotations: {${entries.join(', ')}}${more && `, ${more}`}};`;
}

export const WAVE = 'argocd.argoproj.io/sync-wave';
export const HOOK = 'argocd.argoproj.io/hook';
export const OPTIONS = 'argocd.argoproj.io/sync-options';
export const wave = (number: number, more = '') => annotated({ [WAVE]: number }, more);
export const hook = (type: string | false, number = 0, policy: string | false = false) =>
  annotated({ [HOOK]: type, [WAVE]: number, 'argocd.argoproj.io/hook-delete-policy': policy });
export const helmHook = (events: string | false, weight = 0, policy: string | false = false) =>
  annotated({ 'helm.sh/hook': events, 'helm.sh/hook-weight': weight, 'helm.sh/hook-delete-policy': policy });

const pod = (name: string, spec: string) =>
  `template: {metadata: {labels: {app: ${name.split('/').at(-1)}}}, spec: {${spec.includes('containers:') ? '' : 'containers: [{name: main}], '}${spec}}}`;
export const deployment = (name: string, metadata = '', spec = '') =>
  `Deployment.apps ${name} ${metadata} spec: {${pod(name, spec)}}`;
export const statefulSet = (name: string, metadata = '', spec = '', more = '') =>
  `StatefulSet.apps ${name} ${metadata} spec: {${pod(name, spec)}, ${more}}`;
export const job = (name: string, metadata = '', spec = '') =>
  `Job.batch ${name} ${metadata} spec: {${pod(name, spec)}}`;
export const cronJob = (name: string, metadata = '', spec = '') =>
  `CronJob.batch ${name} ${metadata} spec: {jobTemplate: {spec: {${pod(name, spec)}}}}`;
export const service = (name: string, metadata = '') =>
  `Service ${name} ${metadata} spec: {selector: {app: ${name.split('/').at(-1)}}}`;

export const mountsSecret = (name: string) => `volumes: [{name: v, secret: {secretName: ${name}}}]`;
export const mountsConfig = (name: string) => `volumes: [{name: v, configMap: {name: ${name}}}]`;
export const mountsClaim = (name: string) => `volumes: [{name: v, persistentVolumeClaim: {claimName: ${name}}}]`;
export const runs = (script: string) => `containers: [{name: main, command: [sh, -c, ${JSON.stringify(script)}]}]`;

const RBAC = 'rbac.authorization.k8s.io';

/** An account, with the right to update the kinds of a group. */
export const rights = (name: string, group: string, metadata = '') => [
  `ServiceAccount ${name} ${metadata}`,
  `ClusterRole.${RBAC} /${name} ${metadata} rules: [{apiGroups: ["${group}"], resources: ["*"], verbs: ["*"]}]`,
  `ClusterRoleBinding.${RBAC} /${name} ${metadata} roleRef: {kind: ClusterRole, name: ${name}}, subjects: [{kind: ServiceAccount, name: ${name}, namespace: app}]`,
];
export const operator = (name: string, group: string, metadata = '') => [
  ...rights(name, group, metadata),
  deployment(name, metadata, `serviceAccountName: ${name}, containers: [{name: main, image: "${group}-operator"}]`),
];

export const crd = (kind: string, group: string, metadata = '') =>
  `CustomResourceDefinition.apiextensions.k8s.io /${kind.toLowerCase()}s.${group} ${metadata} spec: {group: ${group}, scope: Namespaced, names: {kind: ${kind}, plural: ${kind.toLowerCase()}s}}`;

export const webhook = (backend: string, rule: string, metadata = '', more = '') =>
  `ValidatingWebhookConfiguration.admissionregistration.k8s.io /${backend} ${metadata} webhooks: [{name: check.example.com, clientConfig: {service: {name: ${backend}, namespace: app}}, rules: [{${rule}}], ${more}}]`;

export const CASCADES = 'finalizers: [resources-finalizer.argocd.argoproj.io]';

/** An automated Application whose source is the folder of its name. */
export const application = (
  name: string,
  number = 0,
  { metadata = CASCADES, policy = 'automated: {prune: true}', source = `path: ${name}` } = {},
) =>
  `Application.argoproj.io/v1alpha1 argocd/${name} ${wave(number, metadata)} spec: {project: default, source: {repoURL: "https://git.example.com/fleet", ${source}}, destination: {namespace: app}, syncPolicy: {${policy}}}`;

export const argoConfig = (...kinds: string[]) =>
  `ConfigMap argocd/argocd-cm data: {${kinds.map((kind) => `resource.customizations.health.${kind}: x`).join(', ')}}`;

export const kustomization = (name: string, more = '') =>
  `Kustomization.kustomize.toolkit.fluxcd.io flux-system/${name} spec: {path: ./${name}, prune: true, sourceRef: {kind: GitRepository, name: flux-system}, ${more}}`;
export const dependsOn = (name: string) => `dependsOn: [{name: ${name}}]`;
export const helmRelease = (chart: string, more = '') =>
  `HelmRelease.helm.toolkit.fluxcd.io/v2 ${chart} spec: {chart: {spec: {chart: ${chart}, sourceRef: {kind: HelmRepository, name: charts}}}, ${more}}`;
