// Decides `test`, `[`, `[[` and the patterns of `case`. The result is `undefined` where a value is not known.
import type { TestExpression, Word } from 'unbash';
import { operate } from './arithmetic.ts';
import { isKnown, NOT_ZERO } from './state.ts';
import { isPlain, textOf, type Scope } from './words.ts';

type Truth = boolean | undefined;

const COMPARISONS = new Map(
  Object.entries({ '-eq': '==', '-ne': '!=', '-lt': '<', '-le': '<=', '-gt': '>', '-ge': '>=' }),
);

function not(truth: Truth): Truth {
  return truth === undefined ? undefined : !truth;
}

export function anyHolds(truths: readonly Truth[]): Truth {
  return truths.includes(true) || (truths.includes(undefined) ? undefined : false);
}

export function isNotZero(value: string): Truth {
  return isKnown(value) ? value !== '0' : undefined;
}

export function testOf(words: readonly string[]): Truth {
  const [first = '', second = '', third = ''] = words;
  if (first === '!' && words.length > 1) return not(testOf(words.slice(1)));
  if (words.length === 3) return compare(first, second, third);
  if (words.length > 3 || !words.every(isKnown)) return undefined;
  if (words.length < 2) return first !== '';
  return first === '-z' ? second === '' : first === '-n' ? second !== '' : undefined;
}

function compare(left: string, operator: string, right: string): Truth {
  const numeric = COMPARISONS.get(operator);
  if (numeric) return isNotZero(operate(left, numeric, right));
  if (operator === '!=') return not(compare(left, '=', right));
  if (operator !== '=' && operator !== '==') return undefined;
  if (left === NOT_ZERO && right === '0') return false;
  return isKnown(left + right) ? left === right : undefined;
}

export function matchesPattern(text: string, pattern: string): Truth {
  if (pattern === '*') return true;
  if (isPlain(pattern)) return compare(text, '=', pattern);
  return text === '' && isKnown(pattern) && !pattern.includes('(') ? false : undefined;
}

export function wordsOfTest(test: TestExpression): Word[] {
  if (test.type === 'TestUnary') return [test.operand];
  if (test.type === 'TestBinary') return [test.left, test.right];
  if (test.type === 'TestLogical') return test.operands.flatMap(wordsOfTest);
  return wordsOfTest(test.type === 'TestNot' ? test.operand : test.expression);
}

export function extendedTestOf(test: TestExpression, scope: Scope): Truth {
  switch (test.type) {
    case 'TestUnary':
      return testOf([test.operator, textOf(test.operand, scope)]);
    case 'TestBinary': {
      const [left, right] = [textOf(test.left, scope), textOf(test.right, scope)];
      if (test.operator === '!=') return not(matchesPattern(left, right));
      if (test.operator === '=' || test.operator === '==') return matchesPattern(left, right);
      // Unlike `test`, this form takes an empty operand for 0.
      return compare(left || '0', test.operator, right);
    }
    case 'TestLogical': {
      const truths = test.operands.map((operand) => extendedTestOf(operand, scope));
      return test.operator === '||' ? anyHolds(truths) : not(anyHolds(truths.map(not)));
    }
    case 'TestNot': {
      const truth = extendedTestOf(test.operand, scope);
      return test.negations.length % 2 === 1 ? not(truth) : truth;
    }
    case 'TestGroup':
      return extendedTestOf(test.expression, scope);
  }
}
