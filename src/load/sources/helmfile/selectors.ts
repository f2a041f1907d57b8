import { isRecord, valueAt } from '../../../model/json.ts';
import type { StringMap } from '../../../model/object.ts';
import { failed, invalid } from './fault.ts';
import { AT } from './parse-state.ts';
import { templateDataOf, type State } from './read-state.ts';
import type { Release } from './resolve-release.ts';

const TERM = /^([\w./+-]+)(!?)=([\w./+-]+)$/;

function termsOf(selector: string): { key: string; isNegated: boolean; value: string }[] {
  return selector.split(',').map((term) => {
    const [, key = '', not, value = ''] = TERM.exec(term) ?? [];
    return { key, isNegated: Boolean(not), value };
  });
}

/** Returns a message for the first selector that helmfile would refuse. */
export function selectorError(selectors: readonly string[]): string | undefined {
  const bad = selectors.find((selector) => termsOf(selector).some(({ key }) => !key));
  return bad === undefined
    ? undefined
    : `cannot read the selector "${bad}"; write KEY=VALUE or KEY!=VALUE, with commas between`;
}

/** Every release also has the labels `name`, `namespace` and `chart`. */
export function labelsOf({ labels, name, namespace = '', chart }: Release): StringMap {
  return { ...labels, name, namespace, chart: chart.slice(chart.lastIndexOf('/') + 1) };
}

/** A release must match one of the selectors, in all its terms. */
export function isSelected(release: Release, selectors: readonly string[]): boolean {
  const labels = labelsOf(release);
  const matches = (selector: string): boolean =>
    termsOf(selector).every(({ key, isNegated, value }) => (labels[key] === value) !== isNegated);
  return selectors.length === 0 || selectors.some(matches);
}

/** Whether every pair of selectors wants two values of one label. helmfile then skips the nested file. */
export function contradict(some: readonly string[], others: readonly string[]): boolean {
  const wanted = (selector: string): ReturnType<typeof termsOf> =>
    termsOf(selector).filter(({ isNegated }) => !isNegated);
  const differ = (one: string, other: string): boolean =>
    wanted(one).some((a) => wanted(other).some((b) => a.key === b.key && a.value !== b.value));
  return some.length > 0 && others.length > 0 && some.every((one) => others.every((other) => differ(one, other)));
}

export function meetsCondition(release: Release, { environment }: State): boolean {
  if (!release.condition) return true;
  const keys = release.condition.split('.');
  if (keys.pop() !== 'enabled') throw invalid(release[AT]('condition'), 'a condition must end in .enabled');
  const parent = valueAt(templateDataOf(environment), 'Values', ...keys);
  if (isRecord(parent)) return parent.enabled === true;
  const message = `the condition of ${release.name} reads ${keys.join('.')}, which is not a map in this environment`;
  throw failed(release[AT]('condition'), message);
}
