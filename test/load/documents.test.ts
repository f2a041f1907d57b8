import { describe, expect, test } from 'vitest';
import { LoadMessages } from '../../src/load/result/result.ts';
import { parseValue } from '../../src/load/yaml/documents.ts';
import { parseManifests } from '../../src/load/yaml/manifests.ts';
import { configMap, load, loadWhole, repository } from './repository.ts';

const CLEAN = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    one\n    two\n';
const BODY = configMap('a', { text: 'one\ntwo\n' });

function read(text: string) {
  const remarks = new LoadMessages();
  return { manifests: parseManifests(text, 'f.yaml', remarks), ...remarks };
}

test.each([
  ['0644', 420],
  ['yes', true],
  ['on', true],
  ['N', false],
  ['2024-01-01', '2024-01-01'],
  ['1e3', 1000],
  ['12:30', '12:30'],
  ['0o17', 15],
  ['0x1F', 31],
  ['089', 89],
  ['1_000', 1000],
  ['-0.5', -0.5],
  ['1.2.3', '1.2.3'],
  ['9007199254740993', 9007199254740993n],
  ['~', null],
  ['"0644"', '0644'],
  ['!!str on', 'on'],
  ['!!binary aGk=', 'hi'],
])('%s is read as kubectl reads it', (written, value) => {
  expect(parseValue(`key: ${written}`)).toEqual({ key: value });
});

describe('a file as people save it', () => {
  test.each(
    Object.entries({
      CRLF: CLEAN.replaceAll('\n', '\r\n'),
      'a byte-order mark': `\uFEFF${CLEAN}`,
      'empty documents and comments': `# first\n---\n---\n# only a comment\n--- # and here\n${CLEAN}---\nnull\n...\n`,
      'trailing tabs': CLEAN.replace('name: a', 'name: a\t'),
      JSON: JSON.stringify(BODY, undefined, '\t'),
      'a JSON array': JSON.stringify([BODY]),
      'a List': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [BODY] }),
      'a ConfigMapList': JSON.stringify({
        apiVersion: 'v1',
        kind: 'ConfigMapList',
        items: [{ metadata: BODY.metadata, data: BODY.data }],
      }),
      'a key given twice': CLEAN.replace('name: a', 'name: first\n  name: a'),
      'a merge key': CLEAN.replace('name: a', '<<: {name: a}'),
    }),
  )('gives the same object with %s', async (_, text) => {
    const { objects } = await loadWhole(repository({ 'f.yaml': text }), { paths: ['f.yaml'] });
    expect(objects.map(({ body }) => body)).toEqual([BODY]);
  });

  test('keeps the line of each object and field', () => {
    const { manifests } = read(`${CLEAN}---\r\n# note\r\n${CLEAN.replaceAll('\n', '\r\n')}`);
    expect(manifests.map(({ origin, lineOf }) => [origin.line, lineOf!(['data', 'text'])])).toEqual([
      [1, 6],
      [11, 16],
    ]);
  });

  test('says where a key is given twice', () => {
    expect(read(`${CLEAN}data: {}\n`).assumed).toMatchObject([{ code: 'duplicate-key', origin: { line: 9 } }]);
  });

  test.each([
    [CLEAN + CLEAN, 'put "---" between them'],
    [`<<<<<<< HEAD\n${CLEAN}=======\n>>>>>>> other\n`, 'merge conflict'],
    [`${CLEAN}{{- if .Values.x }}\n`, 'template that has not been rendered'],
    [`{{- if .Values.x }}\n{{- if .Values.y }}\n${CLEAN}{{- end }}\n{{- end }}\n`, 'For a chart, give its folder'],
    [CLEAN.replace('name: a', 'name: a\n  labels: {version: 1.0}'), 'metadata.labels.version must be text'],
    [CLEAN.replace('name: a', 'generateName: a-'), 'generateName serves only for hooks'],
    [CLEAN.replace('name: a', 'name: ../a'), 'not a valid name'],
    ['just words', 'expected a Kubernetes object'],
    [Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'), 'save it as UTF-8'],
  ])('names the cause of a fault (%#)', async (text, cause) => {
    const { problems } = await load(repository({ 'f.yaml': text }), { paths: ['f.yaml'] });
    expect(problems).toEqual([expect.stringContaining(cause)]);
  });

  test('never quotes a value in an error', () => {
    const { problems } = read(
      'stringData:\n  password: *hunter2\n---\nstringData:\n  password: "hunter2\n---\na: !hunter2 x',
    );
    expect(problems).toHaveLength(3);
    expect(JSON.stringify(problems)).not.toContain('hunter2');
  });
});

test('one run reports every fault, with its file and line', async () => {
  const folder = repository({
    'a.yaml': `${CLEAN}---\nkind: [\n---\napiVersion: v1\nkind: Secret\nmetadata: {}\n`,
    'b.json': '{"kind": "Pod", "metadata": {"name": "b"}}',
    'tideway.yaml': 'rules:\n  - name: r\n    match: {where: "self."}\n    readyWhen: "true"\n---\nplugin: []\n',
  });
  const { messages: remarks } = await load(folder, { paths: ['.', 'gone.yaml'] });
  expect(
    remarks.problems.map(({ file, line, message }) => `${file!.slice(folder.length + 1)}:${line} ${message}`).sort(),
  ).toEqual([
    expect.stringMatching(/^a.yaml:11 bad YAML/),
    'a.yaml:14 metadata.name is missing',
    'b.json:1 apiVersion is missing',
    'gone.yaml:undefined no such file or folder',
    expect.stringMatching(/^tideway.yaml:3 rule r: bad CEL/),
    expect.stringMatching(/^tideway.yaml:6 unknown key plugin.*plugins/),
  ]);
});
