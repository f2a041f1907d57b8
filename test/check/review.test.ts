import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import type { Review } from '../../src/check/review.ts';
import { findingsGithub, findingsMarkdown } from '../../src/report/findings-github.ts';
import { findingsJson } from '../../src/report/findings-json.ts';
import { findingsSarif } from '../../src/report/findings-sarif.ts';
import { findingsText } from '../../src/report/findings-text.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { folderWith } from '../cli.ts';
import * as s from './sketches.ts';

const { application, deployment, wave } = s;
const OPTIONS = { namespace: 'app', wait: true };
const textOf = (review: Review, verbose = false) =>
  findingsText(review, { colours: coloursFor({}, {}), width: 120, verbose });

function reviewOf(before: s.Sketches, after: s.Sketches, strict = false) {
  const [against, now] = [before, after].map((sketches) => {
    const files = Object.entries(s.filesOf(sketches)).map(([name, text]) => [`fleet/${name}`, text]);
    return join(folderWith(Object.fromEntries(files)), 'fleet');
  });
  return checkPaths([now!], { ...OPTIONS, against, strict });
}

const late = (name: string) => [deployment(name, '', s.mountsSecret(name)), `Secret ${name} ${wave(1)}`];
const remote = (name: string, version = '1.0.0') =>
  application(name, 0, { source: `chart: ${name}, targetRevision: ${version}` });
const OLD = {
  'root.yaml': [
    application('shop'),
    remote('far'),
    application('odd'),
    `ConfigMap x ${s.annotated({ [s.WAVE]: 'first' })}`,
  ],
  'shop/all.yaml': late('web'),
  'odd/Chart.yaml': 'apiVersion: v2\nname: odd\nversion: 1.0.0\n',
  'odd/templates/a.yaml': '{{ fail "no" }}',
};

describe('a review', () => {
  it('of an unrelated change is one line in each format, and --verbose and JSON keep the rest', async () => {
    const review = await reviewOf(OLD, { ...OLD, 'root.yaml': [`ConfigMap more`, OLD['root.yaml']] });
    expect(review.fails).toBe(false);
    expect(textOf(review)).toEqual([
      expect.stringMatching(/^no new fault: 1 deadlock .*1 unchanged.*read 1 of 3 releases/),
    ]);
    expect(findingsGithub(review)).toEqual([expect.stringMatching(/^no new fault: /)]);
    expect(findingsMarkdown(review)).toHaveLength(1);
    expect(findingsSarif(review, '1')).toMatchObject({
      runs: [{ results: [], invocations: [{ toolExecutionNotifications: [] }] }],
    });
    expect(textOf(review, true).join('\n')).toMatch(/wait-cycle[^]*warnings:[^]*unread:[^]*assumed:/);
    const unchanged = { change: 'unchanged' };
    expect(findingsJson(review)).toMatchObject({ unread: [unchanged, unchanged], warnings: [unchanged] });
  });

  it('checks no update of an overlay that nothing deploys, in a repository that Argo CD deploys', async () => {
    const spare = (image: string) => ({
      'spare/kustomization.yaml': 'resources: [job.yaml]\n',
      'spare/job.yaml': [s.job('smoke', '', `containers: [{name: main, image: ${image}}]`)],
    });
    const deployed = { 'root.yaml': [application('shop')], 'shop/all.yaml': ['ConfigMap settings'] };
    const beside = await reviewOf({ ...deployed, ...spare('one') }, { ...deployed, ...spare('two') });
    expect([beside.fails, beside.assumed.map(({ code }) => code)]).toEqual([
      false,
      expect.arrayContaining(['not-deployed']),
    ]);
    expect((await reviewOf(spare('one'), spare('two'))).findings).toMatchObject([{ code: 'immutable-field' }]);
  });

  it('shows the old unread sources on which --strict fails', async () => {
    expect(textOf(await reviewOf(OLD, OLD, true)).join('\n')).toContain('Application far was not read');
  });

  it.each([
    ['odd/templates/a.yaml', { 'odd/templates/a.yaml': '{{ fail "no" }}\n# edited' }],
    ['odd/templates/b.yaml', { 'odd/templates/b.yaml': '# added' }],
    ['root.yaml', { 'root.yaml': OLD['root.yaml'].with(1, remote('far', '2.0.0')) }],
  ])('says that %s lies in something unread', async (file, change) => {
    const review = await reviewOf(OLD, { ...OLD, ...change });
    const said = expect.stringContaining(`${file} was not checked`);
    expect(textOf(review).slice(0, 3)).toEqual(['unread:', said, '']);
    expect(findingsGithub(review)).toEqual([said, expect.any(String)]);
  });

  it('calls a fault fixed only if its objects are still read, or gone', async () => {
    const before = { 'root.yaml': [application('shop')], 'shop/all.yaml': late('web') };
    const fixedBy = async (after: s.Sketches) => {
      const { findings, warnings } = await reviewOf(before, after);
      return [...findings.filter(({ change }) => change === 'fixed'), ...warnings].map(({ code }) => code);
    };
    expect(await fixedBy({ ...before, 'shop/all.yaml': [`ConfigMap one`] })).toEqual(['wait-cycle']);
    expect(await fixedBy({ 'root.yaml': [remote('shop')] })).toEqual(['no-longer-read']);
    expect(await fixedBy({ ...before, 'shop/kustomization.yaml': 'resources: [all.yaml, gone.yaml]' })).toEqual([
      'no-longer-read',
    ]);
    const movedAway = { 'root.yaml': [application('shop'), remote('far')], 'shop/all.yaml': [`ConfigMap one`] };
    expect(await fixedBy(movedAway)).toEqual(['no-longer-read']);
  });

  it('does not take what has moved to a remote file for pruned', async () => {
    const revision = (secret: string) => ({
      'kustomization.yaml': `resources: [web.yaml, "${secret}"]`,
      'web.yaml': [deployment('web', '', s.mountsSecret('login'))],
      'login.yaml': [`Secret login`],
    });
    const review = await reviewOf(revision('login.yaml'), revision('https://files.example.com/login.yaml'));
    expect([review.fails, review.unread.map(({ change }) => change)]).toEqual([false, ['new']]);
  });

  it('does not call the old fault of a renamed entry point new', async () => {
    const clusters = (name: string) => ({
      [`clusters/${name}/all.yaml`]: late('web'),
      'clusters/dev/all.yaml': [`ConfigMap one`],
    });
    expect((await reviewOf(clusters('prod'), clusters('live'))).findings.map(({ change }) => change)).toEqual([
      'unchanged',
    ]);
  });
});

describe('a plain run', () => {
  const many = (sketch: (name: string) => string | string[]) =>
    Array.from({ length: 12 }, (_, index) => sketch(`n${index}`));
  const check = (sketches: s.Sketches) => checkPaths([folderWith(s.filesOf(sketches))], OPTIONS);

  it('gives each cause one line, and ends with the coverage', async () => {
    const review = await check([
      many((name) => remote(name)),
      many((name) => `ConfigMap ${name} ${s.annotated({ [s.WAVE]: 'first' })}`),
      many((name) => deployment(name, '', s.mountsSecret(name))),
    ]);
    const lines = textOf(review);
    expect(lines.length).toBeLessThan(20);
    expect(lines.filter((line) => line.includes('tideway.yaml'))).toHaveLength(1);
    expect(lines.at(-1)).toMatch(/^read 0 of 12 releases/);
    expect(textOf(review, true).filter((line) => line.includes('was not read'))).toHaveLength(12);
  });

  it("counts the kinds that nothing provides, but not the deployer's own", async () => {
    const widget = 'apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: one}\n';
    const review = await check({ 'apps.yaml': [remote('shop')], 'widget.yaml': widget });
    expect(review.coverage.kindsWithoutProvider).toEqual(['Widget.example.test']);
    expect(textOf(review).at(-1)).toBe('read 0 of 1 release; 1 kind has no known provider');
  });

  it('draws the first faults, and gives each further one its cause and its remedy', async () => {
    const lines = textOf(await check(many(late)));
    const count = (pattern: RegExp) => lines.filter((line) => pattern.test(line)).length;
    expect([count(/^deadlock\[/), count(/^ {2}- deadlock\[/), count(/help: /)]).toEqual([2, 10, 12]);
  });
});
