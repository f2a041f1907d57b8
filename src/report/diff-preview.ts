import { maskerWith, type Masker } from '../engine/masker.ts';
import type { Action, Change } from '../engine/preview/changes.ts';
import type { Preview } from '../engine/preview/preview.ts';
import { groupBy } from '../model/collections.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { chainJson } from './chain-json.ts';
import { diffOf } from './diff.ts';
import { counted, plain, type Colours } from './terminal.ts';

const PAINTS = {
  create: 'green',
  update: 'yellow',
  adopt: 'cyan',
  recreate: 'red',
  patch: 'yellow',
  run: 'cyan',
  delete: 'red',
} as const satisfies Record<Action, keyof Colours>;

export function previewLines(preview: Preview, colours: Colours): string[] {
  const { prepared, steps } = preview;
  const mask = maskerOfPreview(preview);
  const diffs = steps.flat().flatMap((change) => {
    const lines = diffOfChange(change, mask).map((line) => paintedDiffLine(line, colours));
    return lines.length > 0 ? [colours.bold(changeLine(change, colours)), ...lines, ''] : [];
  });
  const width = String(steps.length).length;
  const order = steps.flatMap((step, index) =>
    step.map((change, place) => {
      const doubt = change.doubt ? colours.dim(`  not dry-run: ${plain(change.doubt)}`) : '';
      return `  ${(place === 0 ? `${index + 1}.` : '').padStart(width + 1)} ${changeLine(change, colours)}${doubt}`;
    }),
  );
  const kept = [...prepared.layout.kept].map(([object, why]) => plain(`${fullNameOf(object)} is kept: ${why}.`));
  return [...diffs, ...(order.length > 0 ? ['Order:', ...order, ''] : []), ...kept, summaryOf(preview)];
}

export function previewJson(preview: Preview): object {
  const { prepared, steps } = preview;
  const mask = maskerOfPreview(preview);
  const changes = steps.flatMap((step, index) =>
    step.map((change) => ({
      step: index + 1,
      action: change.action,
      object: identityOf(change.life.object),
      hook: change.life.hook,
      diff: diffOfChange(change, mask).join('\n') || undefined,
      notDryRun: change.doubt,
    })),
  );
  return {
    ...{ name: prepared.id.name, namespace: prepared.id.namespace },
    ...{ operation: prepared.operation, revision: prepared.revision.number, changes },
    kept: [...prepared.layout.kept].map(([object, reason]) => ({ object: identityOf(object), reason })),
    warnings: prepared.warnings.map(({ message, chain }) => ({ message, chain: chain && chainJson(chain) })),
  };
}

function summaryOf({ prepared: { id, operation, revision }, steps }: Preview): string {
  if (steps.length === 0) return `${id.name} has no changes to make.`;
  const counts = [...groupBy(steps.flat(), ({ action }) => action)].map(([action, { length }]) =>
    action === 'run' ? `${counted(length, 'hook')} to run` : `${length.toLocaleString('en')} to ${action}`,
  );
  return `${id.name}, ${operation} at revision ${revision.number}: ${counts.join(', ')}.`;
}

function maskerOfPreview({ prepared, steps }: Preview): Masker {
  const secrets = steps.flat().filter(({ life }) => life.object.type === 'Secret');
  return maskerWith(
    prepared,
    secrets.flatMap(({ before = {}, after = {} }) => [before, after]),
  );
}

function diffOfChange(change: Change, mask: Masker): string[] {
  return diffOf(change, change.life.object.type === 'Secret', mask);
}

function changeLine({ action, life: { object, hook } }: Change, colours: Colours): string {
  return `${colours[PAINTS[action]](action.padEnd(8))} ${plain(fullNameOf(object))}${hook ? ` (${hook} hook)` : ''}`;
}

function paintedDiffLine(line: string, colours: Colours): string {
  const paint = { '+': colours.green, '-': colours.red, '@': colours.dim }[line.charAt(0)] ?? String;
  return paint(plain(line));
}
