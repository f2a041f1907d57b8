import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, it } from 'vitest';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import type { Rule } from '../../src/needs/rules/rule.ts';
import type { Example } from './example.ts';

const rules = shippedRules();
const projectOf = (rule: Rule): string => basename(rule.origin.file, '.yaml');

const examples = new Map<string, Example[]>();
for (const project of readdirSync(new URL('examples', import.meta.url)).map((file) => basename(file, '.ts'))) {
  const table = (await import(`./examples/${project}.ts`)) as { default: (Example | Example[])[] };
  examples.set(project, table.default.flat());
}

describe.each([...examples])('%s', (_project, table) => {
  it.each(table.map((example) => [example.title, example] as const))('%s', (_title, example) => {
    expect(example.observe(rules)).toEqual(example.expected);
  });
});

describe('every shipped rule', () => {
  it.each([...new Set(rules.map(projectOf))])('of %s is exercised: some example fails without it', (project) => {
    const table = examples.get(project) ?? [];
    const unexercised = rules.filter((rule) => {
      if (projectOf(rule) !== project) return false;
      const others = rules.filter((other) => other !== rule);
      return table.every((example) => isDeepStrictEqual(example.observe(others), example.expected));
    });
    expect(unexercised.map(({ name }) => name)).toEqual([]);
  });

  it('has a name of its own that starts with its project', () => {
    const misnamed = rules.filter(
      (rule) => !rule.name.startsWith(`${projectOf(rule)}-`) || rules.find(({ name }) => name === rule.name) !== rule,
    );
    expect(misnamed.map(({ name }) => name)).toEqual([]);
  });

  it('gives a reason if findings can quote it', () => {
    const silent = rules.filter((rule) => (rule.needs ?? rule.provides) && !rule.because?.endsWith('.'));
    expect(silent.map(({ name }) => name)).toEqual([]);
  });

  it('follows a comment that names its source', () => {
    const unsourced = rules.filter((rule) => {
      const text = readFileSync(new URL(`../../rules/${projectOf(rule)}.yaml`, import.meta.url), 'utf8');
      return !new RegExp(`# [\\w.-]+/[\\w.-]+ .+\\n +- name: ${rule.name}\\n`).test(text);
    });
    expect(unsourced.map(({ name }) => name)).toEqual([]);
  });
});
