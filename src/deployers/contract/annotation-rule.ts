import { annotationList, type KubeObject } from '../../model/object.ts';
import { didYouMean } from '../../model/spelling.ts';

/** How a deployer reads one annotation, or one family of them. */
export interface AnnotationRule {
  readonly key: string | RegExp;
  /** Set if the value decides where in the order the object goes. */
  readonly affectsOrder?: boolean;
  /** Says what is wrong with the value. `isDeclared` tells whether the input has an object with a given key. */
  readonly faults?: (object: KubeObject, key: string, isDeclared: (key: string) => boolean) => string[];
}

/** Parses as Go's `strconv.Atoi` does: a sign and leading zeros are fine, but spaces and fractions are not. */
export function parseInteger(text: string | undefined): number | undefined {
  return text !== undefined && /^[-+]?\d{1,15}$/.test(text) ? Number(text) + 0 : undefined;
}

export function orderNumberRule(key: string): AnnotationRule {
  const faults = ({ annotations }: KubeObject): string[] =>
    parseInteger(annotations[key]) === undefined ? [`"${annotations[key]}" is not a whole number`] : [];
  return { key, affectsOrder: true, faults };
}

/** The rule for a comma-separated list of fixed values. */
export function choiceRule(key: string, choices: readonly string[]): AnnotationRule {
  const faults = (object: KubeObject): string[] =>
    annotationList(object, key)
      .filter((entry) => !choices.includes(entry))
      .map((entry) => `unknown value "${entry}"${didYouMean(entry, choices) || `; write ${choices.join(', ')}`}`);
  return { key, faults };
}

export function ruleForAnnotation(rules: readonly AnnotationRule[], annotation: string): AnnotationRule | undefined {
  return rules.find(({ key }) => (typeof key === 'string' ? key === annotation : key.test(annotation)));
}
