// The arithmetic with which scripts count their attempts.
import type { ArithmeticExpression } from 'unbash';
import { NOT_ZERO, UNKNOWN } from './state.ts';

const OPERATORS: Readonly<Record<string, (a: number, b: number) => number | boolean>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => Math.trunc(a / b),
  '%': (a, b) => a % b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  '==': (a, b) => a === b,
  '!=': (a, b) => a !== b,
};

export function operate(left: string, operator: string, right: string): string {
  if (left === NOT_ZERO && right === '0' && ['==', '!=', '>'].includes(operator)) return operator === '==' ? '0' : '1';
  if (![left, right].every((operand) => /^-?\d+$/.test(operand))) return UNKNOWN;
  const result = Number(OPERATORS[operator]?.(Number(left), Number(right)));
  return Number.isSafeInteger(result) ? String(result) : UNKNOWN;
}

/** Returns the value of an expression, and the variables that it assigns. */
export function calculate(
  expression: ArithmeticExpression | undefined,
  variable: (name: string) => string | undefined,
): { value: string; assigned: ReadonlyMap<string, string> } {
  const assigned = new Map<string, string>();
  const assign = (target: ArithmeticExpression, value: string): string => {
    if (target.type === 'ArithmeticWord') assigned.set(target.value, value);
    return value;
  };
  const valueOf = (node: ArithmeticExpression | undefined): string => {
    switch (node?.type) {
      case 'ArithmeticGroup':
        return valueOf(node.expression);
      case 'ArithmeticWord': {
        const name = node.value.replace(/^\$\{?|\}$/g, '');
        return /^\d+$/.test(node.value) ? node.value : (assigned.get(name) ?? variable(name) ?? UNKNOWN);
      }
      case 'ArithmeticUnary': {
        if (node.operator !== '++' && node.operator !== '--') return UNKNOWN;
        const before = valueOf(node.operand);
        const after = assign(node.operand, operate(before, node.operator[0]!, '1'));
        return node.prefix ? after : before;
      }
      case 'ArithmeticBinary': {
        const [left, right] = [valueOf(node.left), valueOf(node.right)];
        if (node.operator === '=') return assign(node.left, right);
        if (node.operator in OPERATORS || !node.operator.endsWith('=')) return operate(left, node.operator, right);
        return assign(node.left, operate(left, node.operator.slice(0, -1), right));
      }
      default:
        return UNKNOWN;
    }
  };
  return { value: valueOf(expression), assigned };
}
