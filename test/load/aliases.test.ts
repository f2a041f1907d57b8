import { expect, test } from 'vitest';
import { aliasFiles } from '../controllers/compositions/misbehaving.ts';
import { load, repository } from './repository.ts';

const TOO_MANY = /aliases expand the input by more than 250000 values/;

test('aliases that are within the limit in each document are refused over many documents', async () => {
  const documents = Object.values(aliasFiles(200));
  expect((await load(repository({ 'f.yaml': documents[0] }))).problems).toEqual([]);
  const { problems } = await load(repository({ 'f.yaml': documents.join('\n---\n') }));
  expect(problems).toEqual([expect.stringMatching(TOO_MANY)]);
});

test('they are refused over many files too, and each load has a limit of its own', async () => {
  expect((await load(repository(aliasFiles(20)))).problems).toContainEqual(expect.stringMatching(TOO_MANY));
  expect((await load(repository(aliasFiles(3)))).problems).toEqual([]);
});

test('any number of documents may use aliases as people do', async () => {
  const labels = Array.from({ length: 30 }, (_, index) => `k${index}: v`).join(', ');
  const document = (index: number) =>
    `{apiVersion: v1, kind: ConfigMap, metadata: {name: c${index}, labels: &l {${labels}}}, x: [${'*l,'.repeat(10)}]}`;
  const text = Array.from({ length: 1000 }, (_, index) => document(index)).join('\n---\n');
  expect((await load(repository({ 'f.yaml': text }))).problems).toEqual([]);
});
