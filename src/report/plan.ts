import { DATA_TYPES } from '../deployers/tideway/annotations.ts';
import type { Action, PlannedChange } from '../engine/diff/changes.ts';
import type { Preview } from '../engine/diff/preview.ts';
import { maskerWith } from '../engine/prepare/run-maskers.ts';
import type { Masker } from '../kube/secrets/mask.ts';
import { groupBy } from '../model/collections.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { counted, namesOf } from '../model/phrases.ts';
import type { Dependent } from '../revision/deletion-policy.ts';
import { chainJson, placeOf } from './chain.ts';
import { diffOf } from './diff.ts';
import { unappliedJson, unappliedLines } from './outcome.ts';
import { renderedLaterJson, renderedLaterLines } from './releases.ts';
import { plain, type Colours } from './text-format.ts';

const ACTION_COLOURS = {
  create: 'green',
  update: 'yellow',
  adopt: 'cyan',
  recreate: 'red',
  patch: 'yellow',
  run: 'cyan',
  delete: 'red',
} as const satisfies Record<Action, keyof Colours>;

export function planLines(preview: Preview, colours: Colours): string[] {
  const { prepared, steps } = preview;
  const mask = maskerOfPreview(preview);
  const diffs = steps.flat().flatMap((change) => {
    const lines = diffOfChange(change, mask).map((line) => paintedDiffLine(line, colours));
    return lines.length > 0 ? [colours.bold(changeLine(change, colours)), ...lines, ''] : [];
  });
  const width = String(steps.length).length;
  const order = steps.flatMap((step, index) =>
    step.flatMap((change, place) => {
      const doubt = change.doubt ? colours.dim(`  not dry-run: ${plain(change.doubt)}`) : '';
      const number = (place === 0 ? `${index + 1}.` : '').padStart(width + 1);
      const cascade = change.cascade?.length ? colours.red(plain(`also deletes ${cascadeNames(change.cascade)}`)) : '';
      return [
        `  ${number} ${changeLine(change, colours)}${doubt}`,
        ...(cascade ? [`${' '.repeat(width + 13)}${cascade}`] : []),
      ];
    }),
  );
  const kept = [...prepared.layout.kept].map(([object, why]) => plain(`${fullNameOf(object)} is kept: ${why}.`));
  return [
    ...diffs,
    ...(order.length > 0 ? ['Order:', ...order, ''] : []),
    ...kept,
    ...renderedLaterLines(prepared, colours),
    ...unappliedLines(preview.unapplied, colours),
    summaryOf(preview),
  ];
}

export function planJson(preview: Preview): object {
  const { prepared, steps } = preview;
  const mask = maskerOfPreview(preview);
  const changes = steps.flatMap((step, index) =>
    step.map((change) => ({
      step: index + 1,
      action: change.action,
      object: identityOf(change.lifecycle.object),
      hook: change.lifecycle.hook,
      diff: diffOfChange(change, mask).join('\n') || undefined,
      notDryRun: change.doubt,
      cascade: change.cascade?.length ? change.cascade.map(identityOf) : undefined,
    })),
  );
  return {
    ...prepared.id,
    operation: prepared.operation,
    revision: prepared.revision.number,
    changes,
    kept: [...prepared.layout.kept].map(([object, reason]) => ({ object: identityOf(object), reason })),
    renderedLater: renderedLaterJson(prepared),
    unapplied: unappliedJson(preview.unapplied),
    warnings: prepared.warnings.map(({ message, chain }) => ({ message, chain: chain && chainJson(chain) })),
  };
}

/** Objects that hold data come first, so that they are always named and not just counted. */
function cascadeNames(cascade: readonly Dependent[]): string {
  const withData = cascade.filter(({ type }) => DATA_TYPES.includes(type));
  return namesOf(
    [...withData, ...cascade.filter((each) => !withData.includes(each))],
    Math.min(withData.length, 20) + 4,
  );
}

function summaryOf({ prepared: { id, operation, revision }, steps }: Preview): string {
  if (steps.length === 0) return `${id.name} has no changes to make.`;
  const counts = [...groupBy(steps.flat(), ({ action }) => action)].map(([action, { length }]) =>
    action === 'run' ? `${counted(length, 'hook')} to run` : `${length.toLocaleString('en')} to ${action}`,
  );
  return `${id.name}, ${operation} at revision ${revision.number}: ${counts.join(', ')}.`;
}

function maskerOfPreview({ prepared, steps }: Preview): Masker {
  const secrets = steps.flat().filter(({ lifecycle }) => lifecycle.object.type === 'Secret');
  return maskerWith(
    prepared,
    secrets.flatMap(({ before = {}, after = {} }) => [before, after]),
  );
}

function diffOfChange(change: PlannedChange, mask: Masker): string[] {
  return diffOf(change, change.lifecycle.object.type === 'Secret', mask);
}

function changeLine({ action, lifecycle: { object, hook } }: PlannedChange, colours: Colours): string {
  return `${colours[ACTION_COLOURS[action]](action.padEnd(8))} ${plain(fullNameOf(object))}${hook ? ` (${hook} hook)` : ''}`;
}

function paintedDiffLine(line: string, colours: Colours): string {
  const paint = { '+': colours.green, '-': colours.red, '@': colours.dim }[line.charAt(0)] ?? String;
  return paint(plain(line));
}

export function rejectionLines(changes: readonly PlannedChange[], colours: Colours): string[] {
  const lines = changes.map(({ lifecycle: { object }, rejection }) => {
    const what = plain(`${fullNameOf(object)}: ${rejection}`);
    return `${colours.red('rejected')}: ${what}  ${colours.cyan(placeOf(object.origin))}`;
  });
  // The run checks a deletion again, so --skip-dry-run helps only with the server's rejections.
  const isByServer = changes.some(({ cascade }) => !cascade?.length);
  return isByServer ? [...lines, 'If a hook or an earlier step clears the way, pass --skip-dry-run.'] : lines;
}

export function rejectionJson(changes: readonly PlannedChange[]): unknown[] {
  return changes.map(({ lifecycle: { object }, rejection: message }) => {
    return { kind: 'rejected', message, objects: [identityOf(object)], ...object.origin };
  });
}
