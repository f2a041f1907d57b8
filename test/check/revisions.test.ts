// In an update an object can exist and still be the old one. Each fault has a look-alike that must stay quiet.
import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { findingLines } from '../../src/report/findings-text.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import * as s from './sketches.ts';

const { deployment, helmHook, job, runs, wave } = s;

/** `«a|b»` is `a` in the old revision and `b` in the new. A line that is then empty is left out. */
async function update(as: DeployerName, sketches: s.Sketches, phases?: ['update']) {
  const side = (which: string) =>
    JSON.parse(JSON.stringify(sketches).replace(/«(.*?)\|(.*?)»/g, which), (_, value) => value || false);
  const [before, after] = await Promise.all([s.load(side('$1'), as), s.load(side('$2'), as)]);
  return checkTree(after.root, { ...after.options, before: before.root, phases }).findings;
}

type Row = [title: string, as: DeployerName, sketches: s.Sketches, ...expected: string[]];

function table(rows: Row[]) {
  it.each(rows.map(([title, as, sketches, ...expected]) => ({ title, as, sketches, expected })))(
    '$title',
    async ({ as, sketches, expected }) => {
      const findings = await update(as, sketches, ['update']);
      expect(findings.map((one) => s.briefOf(one).replace('update ', ''))).toEqual(expected);
    },
  );
}

const PRE = helmHook('pre-upgrade');
const STUCK = 'deadlock wait-cycle: Job/migrate';

describe('a key', () => {
  const env = (key: string, more = '') =>
    `containers: [{name: c, env: [{name: V, valueFrom: {secretKeyRef: {name: db, key: ${key}, ${more}}}}]}]`;
  const gains = (metadata = '') => `Secret db ${metadata} stringData: {user: a«|, URL: hunter2»}`;
  const loses = (metadata = '') => `Secret db ${metadata} stringData: {user: a«, URL: hunter2|»}`;
  const hook = (spec: string) => `«|${job('migrate', PRE, spec)}»`;
  const fromAll = (script: string, more = '') =>
    `containers: [{name: c, command: [sh, -c, '${script}'], envFrom: [{secretRef: {name: db}${more}}]}]`;
  const mounted = (mount: string, source = '', command = 'run') =>
    `containers: [{name: c, command: [sh, -c, '${command}'], volumeMounts: [{name: v, mountPath: /db, ${mount}}]}], volumes: [{name: v, secret: {secretName: db, ${source}}}]`;
  const web = (key: string, metadata = '') => deployment('web', metadata, env(key));
  const DROPS = 'dropped-while-needed: Deployment/web';

  table([
    ['that is new, in env', 'helm', [gains(), hook(env('URL'))], STUCK],
    ['not one that was there', 'helm', [gains(), hook(env('user'))]],
    ['nor an optional one', 'helm', [gains(), hook(env('URL', 'optional: true'))]],
    ['nor for a later hook', 'helm', [gains(), `«|${job('migrate', helmHook('post-upgrade'), env('URL'))}»`]],
    ['nor one that the old pods got from elsewhere', 'helm', [gains(), hook(env('URL')), web('URL')]],
    ['among the items of a volume', 'helm', [gains(), hook(mounted('', 'items: [{key: URL, path: u}]'))], STUCK],
    ['in a subPath', 'helm', [gains(), hook(mounted('subPath: URL'))], STUCK],
    ['as a file that the command names', 'helm', [gains(), hook(mounted('', '', 'cat /db/URL'))], STUCK],
    ['not if it tests for the file', 'helm', [gains(), hook(mounted('', '', '[ -f /db/URL ] && cat /db/URL'))]],
    ['nor in a volume that is only mounted', 'helm', [gains(), hook(mounted(''))]],
    ['from envFrom, for the kubelet', 'helm', [gains(), hook(fromAll('run $(URL)'))], STUCK],
    ['or for a shell, with a prefix', 'helm', [gains(), hook(fromAll('run ${DB_URL}', ', prefix: DB_'))], STUCK],
    ['not with a default', 'helm', [gains(), hook(fromAll('run ${URL:-none}'))]],
    ['nor with no known use', 'helm', [gains(), hook(fromAll('run'))]],
    ['nor beside an unknown source', 'helm', [gains(), hook(fromAll('run $URL', '}, {secretRef: {name: other}'))]],
    ['in a later wave', 'argocd', [gains(wave(1)), web('«user|URL»')], 'deadlock wait-cycle: Deployment/web'],
    ['not in the same wave', 'argocd', [gains(), web('«user|URL»')]],
    ['under Tideway', 'tideway', [gains(), hook(env('URL'))], STUCK],
    [
      'of a Secret that is never updated',
      'kapp',
      [gains(s.annotated({ 'kapp.k14s.io/update-strategy': 'skip' })), web('«user|URL»')],
      'deadlock missing-content: Deployment/web',
    ],
    ['that no revision has', 'helm', [gains(), web('«user|URI»')], 'deadlock missing-content: Deployment/web'],
    ['not of a placeholder', 'helm', ['Secret db', `«|${web('URI')}»`]],
    ['nor if the old pods got it', 'helm', [gains(), web('URI')]],
    [
      'nor if a Job may write it',
      'helm',
      [gains(), web('«user|URI»'), s.rights('gen', ''), job('gen', '', 'serviceAccountName: gen')],
    ],
    ['that is dropped', 'helm', [loses(), web('URL')], `deadlock ${DROPS}`],
    [
      'even after the pods have started',
      'argocd',
      [loses(wave(1)), web('URL'), `ConfigMap last ${wave(2)}`],
      `race ${DROPS}`,
    ],
    ['or under Tideway', 'tideway', [loses(), web('URL')], `race ${DROPS}`],
    [
      'or from a CronJob',
      'flux',
      [loses(), s.cronJob('web', '', env('URL'))],
      'race dropped-while-needed: CronJob/web',
    ],
    ['not with its last use', 'helm', [loses(), web('«URL|user»')]],
    ['nor after the hook that reads it', 'helm', [loses(), hook(env('URL'))]],
    [
      'nor if an operator fills it in',
      'helm',
      [loses(s.annotated({ 'secret-generator.example.com/keys': 'URL' })), web('URL')],
    ],
  ]);

  it('is named, and its value is not', async () => {
    const [finding] = await update('helm', [gains(), hook(env('URL'))]);
    const text = findingLines({ ...finding!, fails: true }, { colours: coloursFor({}, {}), width: 200 }).join('\n');
    expect(text).toContain('Job migrate does not complete until Secret db has the key URL');
    expect(text).not.toContain('hunter2');
  });
});

const version = (name: string, more = 'storage: false', spec = 'x-kubernetes-preserve-unknown-fields: true') =>
  `{name: ${name}, served: true, ${more}, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, ${spec}}}}}}`;
const STORED = 'storage: true';
const definition = (versions: string, metadata = '') =>
  s.crd('Widget', 'example.com', metadata).replace(/}$/, `, versions: [${versions}]}`);
const widget = (name: string, metadata = '', spec = '') => `Widget.example.com/${name} one ${metadata} spec: {${spec}}`;
const chart = (crds: string, templates: string[], root = '') => ({
  [`${root}Chart.yaml`]: 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  [`${root}crds/all.yaml`]: [crds],
  [`${root}templates/all.yaml`]: templates,
});
const release = (upgrade: string, crds: string, templates: string[]) => ({
  'root.yaml': [
    s
      .helmRelease('shop', `upgrade: {${upgrade}}`)
      .replace('chart: shop, sourceRef: {kind: HelmRepository', 'chart: ./chart, sourceRef: {kind: GitRepository'),
  ],
  ...chart(crds, templates, 'chart/'),
});

describe('a CRD', () => {
  const gains = definition(`${version('v1', STORED)}«|, ${version('v2')}»`);
  const stops = definition(`${version('v1').replace('true', '«true|false»')}, ${version('v2', STORED)}`);
  const schema = (more: string) => definition(version('v1', STORED, `properties: {size: {enum: [s«|, m»]}${more}}`));
  const NEVER = 'deadlock missing-content: Widget/one';

  table([
    ['in crds/ gets no new version', 'helm', chart(gains, [widget('«v1|v2»')]), NEVER],
    ['which does no harm while it is unused', 'helm', chart(gains, [widget('v1')])],
    ['nor a new field', 'helm', chart(schema('«|, colour: {}»'), [widget('v1', '', '«|colour: red»')]), NEVER],
    ['nor a new value', 'helm', chart(schema(''), [widget('v1', '', 'size: «s|m»')]), NEVER],
    [
      'but a field that neither has is no matter of order',
      'helm',
      chart(schema(''), [widget('v1', '', '«|colour: red»')]),
    ],
    ['and it keeps an old version', 'helm', chart(stops, [widget('v1')])],
    ['of a HelmRelease gets none', 'flux', release('', gains, [widget('«v1|v2»')]), NEVER],
    ['not with Create', 'flux', release('crds: Create', gains, [widget('«v1|v2»')]), NEVER],
    ['but with CreateReplace', 'flux', release('crds: CreateReplace', gains, [widget('«v1|v2»')])],
    [
      'must serve the version of the stored release',
      'flux',
      release('crds: CreateReplace', stops, [widget('«v1|v2»')]),
      'deadlock dropped-while-needed: Widget/one',
    ],
    ['unless Helm writes it later', 'helm', [stops, widget('«v1|v2»')]],
    [
      'among the templates comes after the look-up',
      'helm',
      [gains, widget('«v1|v2»')],
      'deadlock unknown-kind: Widget/one',
    ],
    ...(['argocd', 'flux', 'kapp', 'tideway'] as const).map((as): Row => [
      `is in time under ${as}`,
      as,
      [gains, widget('«v1|v2»')],
    ]),
    ['stops serving a version in use', 'flux', [stops, widget('v1')], 'deadlock dropped-while-needed: Widget/one'],
    ['not one that is given up too', 'flux', [stops, widget('«v1|v2»')]],
  ]);

  it('of a HelmRelease is fixed with CreateReplace', async () => {
    const [finding] = await update('flux', release('', gains, [widget('«v1|v2»')]));
    expect(finding!.help).toMatch(/^set spec.upgrade.crds: CreateReplace on HelmRelease shop. Checked/);
  });
});
