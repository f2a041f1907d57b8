import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { joinConfined } from '../../src/load/files/confine.ts';
import { matchesAcrossFolders, matchesPath } from '../../src/load/files/globs.ts';
import { renderGoTemplate } from '../../src/load/go-template/evaluate.ts';
import { FUNCTIONS } from '../../src/load/go-template/functions.ts';
import { canonicalUrl, describeRemote } from '../../src/load/remote/remote.ts';
import { templateLines } from '../../src/load/render/helm/template-lines.ts';
import { remoteOf } from '../../src/load/render/kustomize/references.ts';
import { LoadMessages, UnreadSource } from '../../src/load/result/result.ts';
import { substitute } from '../../src/load/sources/flux/envsubst.ts';
import { parseManifests } from '../../src/load/yaml/manifests.ts';
import { seeded } from '../seeded.ts';

/** How many of the inputs gave a result. The others must have been refused with a message for the user. */
function accepted(pieces: readonly string[], run: (text: string) => unknown, longest = 12): number {
  const { times, pick } = seeded(1);
  return times(3000, 3000, () => times(0, longest, () => pick(pieces)).join('')).filter((text) => {
    try {
      run(text);
      return true;
    } catch (error) {
      if (error instanceof UnreadSource) return false;
      throw new Error(`failed on ${JSON.stringify(text)}`, { cause: error });
    }
  }).length;
}

const DATA = { a: { b: [1, 'x', null] }, big: 2n ** 60n };

test('any template is rendered or refused', () => {
  const pieces = [
    '{{',
    '}}',
    '{{- ',
    ' -}}',
    '{{ if .a }}',
    '{{ range $i, $v := .a }}',
    '{{ else }}',
    '{{ end }}',
    '{{ break }}',
    '{{ else if ',
    ...' ()|,"`\'\\.$',
    ':=',
    '=',
    '$v',
    '.a',
    '1',
    '/*',
    '*/',
    'and',
    'len',
    'é',
  ];
  expect(accepted(pieces, (text) => renderGoTemplate(text, DATA, true), 6)).toBeGreaterThan(500);
});

test('any function takes any arguments, or refuses them', () => {
  const [names, { pick }] = [Object.keys(FUNCTIONS), seeded(2)];
  const pieces = [
    ' .',
    ' .a',
    ' .a.b',
    ' .big',
    ' .none',
    ' nil',
    ' -1',
    ' 2',
    ' 1e30',
    ' ""',
    ' "("',
    ' "%s%"',
    ' true',
  ];
  expect(
    accepted(pieces, (args) => renderGoTemplate(`{{ ${pick(names)}${args} }}`, structuredClone(DATA), false), 3),
  ).toBeGreaterThan(1500);
});

test('any text is substituted, and one without ${ only has its $$ halved', () => {
  const variables = { values: new Map([['v', 'a/b']]), arePartial: false };
  const run = (text: string) =>
    expect(substitute(text, variables) === text.split('$$').join('$') || text.includes('${')).toBe(true);
  expect(accepted(['${', '${v', '${u', ...'}}${:-=/#%^,*\\1 '], run)).toBe(3000);
});

test('no path leaves its repository', () => {
  const run = (path: string) =>
    expect(`${joinConfined('/no/repository', path)}/`).toMatch(/^\/no\/repository\/(?!(.*\/)?\.\.\/)/);
  const count = accepted(['..', '../', '/', '.', 'a', 'repository', 'repository2', '\\', ' '], run);
  expect([count > 1000, count < 2900]).toEqual([true, true]);
});

test('globs agree with picomatch', () => {
  const { times, pick } = seeded(3);
  let matches = 0;
  for (let round = 0; round < 3000; round++) {
    const glob = times(1, 3, () => pick(['a', 'b', '*', 'a*', '*b', '?', '**', '{a,ab}', '[a-b]', '[^a]b'])).join('/');
    const path = times(1, 3, () => pick(['a', 'b', 'ab', 'bb'])).join('/');
    // Libraries disagree on whether `a/**` takes in `a` itself.
    if (glob.endsWith('**')) continue;
    expect([glob, path, matchesPath(glob, path)]).toEqual([glob, path, picomatch.isMatch(path, glob)]);
    matches += Number(matchesPath(glob, path));
  }
  expect(matches).toBeGreaterThan(100);
  expect(
    accepted([...'*?[]{},^!-\\/az'], (glob) => [matchesPath(glob, 'a/z'), matchesAcrossFolders(glob, 'a/z')]),
  ).toBeGreaterThan(2000);
});

test('any reference is local or remote, and is named without its password', () => {
  const run = (rest: string) => {
    const { remote } = remoteOf({ target: `https://me:hunter2@example.com/${rest}`, role: 'resource', replace() {} })!;
    expect(describeRemote(remote) + canonicalUrl(remote.url)).not.toContain('hunter2');
  };
  expect(accepted(['/', '//', 'a', '.git', '.yaml', '?ref=', '&', '@', ':', '%'], run)).toBe(3000);
});

test.each([
  ['github.com/org/repo/deep/base?ref=v1', 'https://github.com/org/repo', 'v1', 'deep/base'],
  ['https://git.example.com/a/b/c//base?version=2&timeout=9', 'https://git.example.com/a/b/c', '2', 'base'],
  ['git@git.example.com:org/repo.git/base', 'git@git.example.com:org/repo.git', 'HEAD', 'base'],
])('%s is a folder of a repository', (target, url, revision, path) => {
  expect(remoteOf({ target, role: 'resource', replace() {} })).toEqual({
    remote: { kind: 'git', url, revision },
    path,
  });
});

test('any text gives manifests or problems, at lines that it has', () => {
  const pieces = [
    'apiVersion: v1\nkind: A\nmetadata: {name: a}\n',
    'kind: List\n',
    'items:\n',
    '- ',
    '  ',
    '---\n',
    '...\n',
    '\r\n',
    '&a ',
    '*a',
    '<<: ',
    '? ',
    ': ',
    ...'[]{}"|\t#!\uFEFF',
  ];
  let found = 0;
  accepted(
    pieces,
    (text) => {
      const remarks = new LoadMessages();
      const manifests = parseManifests(text, 'f', remarks);
      const lines = [
        ...manifests.map(({ lineOf }) => lineOf!(['metadata', 'name', 0])),
        ...remarks.problems.map(({ line }) => line!),
      ];
      expect(lines.filter((line) => !(line >= 1 && line <= text.split('\n').length + 1))).toEqual([]);
      found += manifests.length;
    },
    6,
  );
  expect(found).toBeGreaterThan(10);
});

test('a document with no action keeps its lines, among others that begin alike', () => {
  const documents = ['a', 'b', 'c'].map((name) => `kind: Widget\nspec:\n  name: ${name}\n`);
  const lineOf = templateLines(`---\n# Source: all.yaml\n${documents[1]}\n`, documents.join('---\n'));
  expect([1, 3, 4, 5, 6].map(lineOf)).toEqual([5, 5, 6, 7, 7]);
});

test('a rendered line always maps to a line that the template has', () => {
  const { times, pick } = seeded(4);
  const text = () => times(1, 8, () => pick(['a: 1', 'a: {{ x }}', '{{ y }}', '---', '', 'b: 2']));
  for (let round = 0; round < 2000; round++) {
    const [rendered, template] = [text(), text()];
    const lineOf = templateLines(rendered.join('\n'), template.join('\n'));
    for (const index of rendered.keys()) expect(template[lineOf(index + 1) - 1]).toBeDefined();
  }
});
