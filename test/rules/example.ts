import { compile } from '../../src/cel/expression.ts';
import type { KubeObject } from '../../src/model/object.ts';
import { findNeeds } from '../../src/needs/find-needs.ts';
import type { Rule } from '../../src/needs/rules/rule.ts';
import { objectsOf } from '../manifests.ts';

/** One row of a project's table. It takes the rules as an argument, so that it can be run with one left out. */
export interface Example {
  readonly title: string;
  readonly expected: unknown;
  observe(rules: readonly Rule[]): unknown;
}

/**
 * An object on one line: `Kind[.group[/version]] [namespace/]name [fields]`, the fields in YAML flow style.
 * The namespace is `app` unless given; `/name` has none. Fields that start with `metadata:` add to the metadata.
 */
type Sketch = string;

const SKETCH = /^(\w+)(?:\.([^\s/]+))?(?:\/(\w+))? (?:([\w-]*)\/)?(\S+) ?(?:metadata: \{(.*?)\};)?(.*)$/s;

export function manifestOf(sketch: Sketch): string {
  const [, kind, group, version = 'v1', namespace = 'app', name, metadata, fields] = SKETCH.exec(sketch)!;
  const identity = [`name: ${name}`, namespace && `namespace: ${namespace}`, metadata].filter(Boolean).join(', ');
  return `{apiVersion: ${group ? `${group}/` : ''}${version}, kind: ${kind}, metadata: {${identity}}, ${fields}}`;
}

function investigate(sketches: readonly Sketch[], rules: readonly Rule[]) {
  const objects = objectsOf(sketches.map(manifestOf).join('\n---\n'), 'app');
  const { needs, rulesAbout, neverReady } = findNeeds(objects, { rules });
  const subject = objects[0]!;
  return {
    subject,
    neverReady: neverReady.get(subject),
    needs: needs.filter((need) => need.subject === subject),
    rules: rulesAbout.get(subject) ?? [],
  };
}

const label = ({ kind, name }: KubeObject): string => `${kind} ${name}`;

/** All that rules make `subject` need, each as `ready: Issuer ca ready`. Alternatives are joined by `|`. */
export function needs(subject: Sketch, others: readonly Sketch[], ...expected: string[]): Example {
  return {
    title: `${subject} needs ${expected.join('; ') || 'nothing'}`,
    expected: expected.toSorted(),
    observe: (rules) =>
      investigate([subject, ...others], rules)
        .needs.filter(({ reason }) => reason.imposedBy.startsWith('rule '))
        .map(({ to, targets, count, state, reason }) => {
          const which = targets.map(label).join(count < targets.length ? ' | ' : ', ');
          return `${to}: ${which} ${state}${reason.guess ? ', a guess' : ''}`;
        })
        .sort(),
  };
}

/** Whether a Job can complete. */
export function completes(job: Sketch, others: readonly Sketch[], expected: 'yes' | 'never' | 'perhaps not'): Example {
  return {
    title: `${job} beside ${others.join(', ') || 'nothing'} completes: ${expected}`,
    expected,
    observe(rules) {
      const { neverReady } = investigate([job, ...others], rules);
      return neverReady ? (neverReady.guess ? 'perhaps not' : 'never') : 'yes';
    },
  };
}

/** A workload with the given metadata on its pods, and the given fields on its container. */
export const workload = (type: string, metadata = '', container = 'image: app'): Sketch =>
  `${type} web spec: {template: {metadata: {${metadata}}, spec: {containers: [{${container}}]}}}`;

/** Whether `provider` makes `made` (`Kind.group/[namespace/]name`), and whether that goes when the provider does. */
export function makes(provider: Sketch, made: string, expected: 'owned' | 'left behind' | 'not made'): Example {
  const user = `ConfigMap user metadata: {annotations: {tideway.dev/ready-needs: ${made} exists}};`;
  return {
    title: `${provider}: ${made} is ${expected}`,
    expected,
    observe(rules) {
      const [need] = investigate([user, provider], rules).needs;
      return need ? (need.survives ? 'left behind' : 'owned') : 'not made';
    },
  };
}

/** `operator` includes the kind, and means that the operator goes when the installer does. */
type Brought = 'operator' | 'kind' | 'nothing';

export function brings(installer: Sketch, type: string, expected: Brought): Example {
  return {
    title: `${installer} brings ${expected} for ${type}`,
    expected,
    observe(rules) {
      const roles = investigate([`${type} sample`, installer], rules).needs.flatMap(({ role, reason }) =>
        reason.guess && role === 'kind' ? [] : role,
      );
      return roles.includes('status') ? 'operator' : roles.includes('kind') ? 'kind' : 'nothing';
    },
  };
}

export const release = (chart: string, fields = ''): Sketch =>
  `HelmRelease.helm.toolkit.fluxcd.io/v2 release spec: {chart: {spec: {chart: ${chart}}}, ${fields}}`;
export const application = (chart: string, helm = ''): Sketch =>
  `Application.argoproj.io/v1alpha1 release spec: {source: {chart: ${chart}, helm: {${helm}}}}`;
export const subscription = (name: string): Sketch =>
  `Subscription.operators.coreos.com/v1alpha1 package spec: {name: ${name}}`;

/** A chart with its default values, under Flux and under Argo CD. */
export function chart(name: string, type: string, expected: Brought): Example[] {
  return [release(name), application(name)].map((installer) => brings(installer, type, expected));
}

/** Every way to install a chart with one value set inline: `crds.create=false`. */
export function withValue(name: string, setting: string): Sketch[] {
  const [path, value] = setting.split('=') as [string, string];
  const keys = path.split('.');
  const flow = keys.reduceRight((inner, key) => `{${key}: ${inner}}`, value);
  const block = `${keys.map((key, depth) => `${'  '.repeat(depth)}${key}:`).join('\\n')} ${value}`;
  return [
    release(name, `values: ${flow}`),
    application(name, `valuesObject: ${flow}`),
    application(name, `values: "${block}"`),
    application(name, `parameters: [{name: ${path}, value: "${value}"}]`),
    `Application.argoproj.io/v1alpha1 release spec: {sources: [{ref: values}, {chart: ${name}, helm: {valuesObject: ${flow}}}]}`,
  ];
}

/** A chart that brings something by default, and nothing with `setting`; `skip` is the switch for a crds/ folder. */
export function chartUnless(name: string, setting: string, type: string, expected: Brought): Example[] {
  const switchedOff =
    setting === 'skip'
      ? [release(name, 'install: {crds: Skip}'), application(name, 'skipCrds: true')]
      : withValue(name, setting);
  return [...chart(name, type, expected), ...switchedOff.map((installer) => brings(installer, type, 'nothing'))];
}

/** A chart that brings nothing by default, and something with `setting`. */
export function chartIf(name: string, setting: string, type: string, expected: Brought): Example[] {
  const switchedOn = withValue(name, setting);
  return [...chart(name, type, 'nothing'), ...switchedOn.map((installer) => brings(installer, type, expected))];
}

export function finalizer(object: Sketch, expected: string | false | undefined): Example {
  return {
    title: `${object} gets the finalizer ${expected}`,
    expected,
    observe: (rules) => investigate([object], rules).rules.findLast((rule) => rule.finalizer !== undefined)?.finalizer,
  };
}

/** `standard`: no rule speaks of its readiness. */
export function status(object: Sketch, expected: 'ready' | 'waiting' | 'failed' | 'standard'): Example {
  return {
    title: `${object} is ${expected}`,
    expected,
    observe(shipped) {
      const { subject, rules } = investigate([object], shipped);
      const holds = (field: 'readyWhen' | 'failedWhen'): boolean | undefined => {
        const source = rules.findLast((rule) => rule[field] !== undefined)?.[field];
        if (source === undefined) return undefined;
        const result = compile(source, ['self']).evaluate({ self: subject.body });
        return 'value' in result && result.value === true;
      };
      const ready = holds('readyWhen');
      return holds('failedWhen') ? 'failed' : ready === undefined ? 'standard' : ready ? 'ready' : 'waiting';
    },
  };
}

/** An object that waits while it has no status, is ready with one status, and perhaps has failed with another. */
export function reports(object: Sketch, ready: string, failed?: string): Example[] {
  return [
    status(object, 'waiting'),
    status(`${object} status: {${ready}}`, 'ready'),
    ...(failed ? [status(`${object} status: {${failed}}`, 'failed')] : []),
  ];
}

/** An object that is ready as soon as it exists, and gets no finalizer. */
export function passive(object: Sketch): Example[] {
  return [status(object, 'ready'), finalizer(object, false)];
}

export function conditions(statuses: Readonly<Record<string, boolean>>): string {
  const entries = Object.entries(statuses).map(
    ([type, holds]) => `{type: ${type}, status: "${holds ? 'True' : 'False'}"}`,
  );
  return `conditions: [${entries.join(', ')}]`;
}

/** Whether `subject` is refused while `holder` exists. */
export function competes(subject: Sketch, holder: Sketch, expected: boolean, ...others: Sketch[]): Example {
  return {
    title: `${subject} ${expected ? 'competes' : 'does not compete'} with ${holder}`,
    expected,
    observe: (rules) =>
      findNeeds(objectsOf([holder, subject, ...others].map(manifestOf).join('\n---\n'), 'app'), { rules }).contentions
        .length > 0,
  };
}
