// Adds targets to the text of a tideway.yaml. Every line that it had stays as it is.
import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import type { TargetSpec } from '../../load/config/schema.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { parseDocuments } from '../../load/yaml/documents.ts';
import { listAt, recordAt, type Json } from '../../model/json.ts';
import { InputError } from '../../model/problem.ts';

const HEADING = '# What `tideway check` checks. Edit it freely: `tideway init` only adds what is new.\n';

export function withTargets(text: string, targets: readonly TargetSpec[]): string {
  const items = dump(targets, { flowLevel: 2, lineWidth: -1, noRefs: true });
  const indented = (margin: string): string => items.replace(/^(?=.)/gm, margin);
  const section = `targets:\n${indented('  ')}`;
  const ending = text.includes('\r\n') ? '\r\n' : '\n';
  const whole = /(^\uFEFF?|\n)$/.test(text) ? text : text + ending;
  const inserted = (at: number, lines: string): string =>
    whole.slice(0, at) + lines.replaceAll('\n', ending) + whole.slice(at);

  const list = /^\uFEFF?targets: *(?:#.*)?\r?\n(?:(?:[ #-].*|)\r?\n)*/m.exec(whole);
  // Comments and blank lines at the end of the list belong to what follows it.
  const own = list?.[0].replace(/^---[^]*/m, '').replace(/(?<=\n)(?:(?:#.*)?\r?\n)*$/, '');
  const drafts = [
    ...(list && own ? [inserted(list.index + own.length, indented(/^ *(?=-)/m.exec(own)?.[0] ?? '  '))] : []),
    inserted(whole.length, `${/\S/.test(whole) ? '\n' : ''}${HEADING}${section}`),
    // The lists of all documents add up, so this suits any layout, such as JSON.
    inserted(whole.length, `---\n${section}`),
  ];
  const before = contentOf(text);
  const result = drafts.find((draft) => {
    const after = contentOf(draft);
    const added = after?.targets.filter((target) => !before?.targets.some((old) => isDeepStrictEqual(old, target)));
    const keepsTargets = after?.targets.length === (before?.targets.length ?? 0) + targets.length;
    return keepsTargets && isDeepStrictEqual([after.others, added], [before?.others, targets]);
  });
  if (result === undefined)
    throw new InputError('tideway.yaml is laid out so that no target can be added to it safely');
  return result;
}

function contentOf(text: string): { targets: Json[]; others: unknown[] } | undefined {
  const messages = new LoadMessages();
  const values = parseDocuments(text, '', messages).map(({ value }) => value);
  if (messages.problems.length > 0) return undefined;
  return {
    targets: values.flatMap((value) => listAt(value, 'targets')),
    others: values.flatMap((value) => Object.entries(recordAt(value)).filter(([key]) => key !== 'targets')),
  };
}
